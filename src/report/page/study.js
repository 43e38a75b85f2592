// A sweep's points as numbers: its axes, its metrics, and their means over the inputs. The rules are those of
// study/metric.c and run/mix.c.
"use strict";

const geometricMean = values => Math.exp(sum(values.map(Math.log)) / values.length);

class Study {
    constructor(sweep) {
        Object.assign(this, sweep);
        this.places = range(this.configurations.length);
        this.axes = this.findAxes();
        this.shortNames = new Set(this.inputs.map(baseName)).size === this.inputs.length && !this.inputs.some(name => /[,+]/.test(name))
            ? this.inputs.map(baseName) : this.inputs;
        this.caches = this.configurations.map(({config}) => cachesOf(config));
        this.metrics = [this.findGain(), ...Object.keys(this.stats).map(name => this.statistic(name))].filter(Boolean);
    }

    // Keys that are not crossed move together, and make one axis. `stepOf` places each configuration along it.
    findAxes() {
        const labelsOf = keys => this.configurations.map(({values}) => keys.map(key => values[key]).join(", "));
        const count = keys => new Set(labelsOf(keys)).size;
        const groups = [];
        for (const key of range(this.keys.length)) {
            const last = groups[groups.length - 1];
            if (last && count([...last, key]) < count(last) * count([key]))
                last.push(key);
            else
                groups.push([key]);
        }
        return groups.map(keys => {
            const labels = labelsOf(keys), steps = new Map([...new Set(labels)].map((label, step) => [label, step]));
            return {name: keys.map(key => this.keys[key]).join(", "), labels: [...steps.keys()],
                    stepOf: labels.map(label => steps.get(label))};
        });
    }

    point(input, configuration) {
        return input * this.configurations.length + configuration;
    }

    stat(name, input, configuration) {
        return this.stats[name]?.[this.point(input, configuration)] ?? NaN;
    }

    // Each program's speed is taken against its speed alone on the baseline's machine.
    weightedSpeedup(input, configuration) {
        const [mix, base] = [configuration, this.baseline].map(place => this.mixes[this.point(input, place)]);
        return mix && base ? sum(base.map(({share, seconds}, i) => (share ?? NaN) * seconds / mix[i].seconds)) : NaN;
    }

    lacksAloneRuns() {
        return this.inputs.some((_, input) => this.mixes[this.point(input, this.baseline)]?.[0].share === null);
    }

    speed(input, configuration) {
        return this.point(input, configuration) in this.mixes ? this.weightedSpeedup(input, configuration)
            : (this.stat("instructions", input, configuration) || 1) / this.stat("seconds", input, configuration);
    }

    // A metric is {name, title, at(input, configuration), geometric}. A ratio also has the `measure` that it is of.
    // A statistic that is ever zero has an arithmetic mean.
    statistic(name) {
        const at = (...point) => name === "weighted_speedup" ? this.weightedSpeedup(...point) : this.stat(name, ...point);
        return {name, title: withUnit(name), at, geometric: this.stats[name].every(value => value === null || value > 0)};
    }

    // What the configurations are ranked by: speed, or the last cache's misses if there is no timing.
    findGain() {
        const misses = Object.keys(this.stats).filter(name => /^[^.]+\.misses$/.test(name)).pop();
        const timed = "seconds" in this.stats;
        if (!this.axes.length || !(timed || misses))
            return undefined;
        const measure = (...point) => timed ? this.speed(...point) : this.stat(misses, ...point);
        const at = (input, configuration) => measure(input, configuration) / measure(input, this.baseline);
        this.gain = {name: timed ? "Speed-up" : `Relative ${misses}`, at, measure, geometric: true, sign: timed ? 1 : -1,
                     title: `${timed ? "Speed-up" : misses} (× baseline)`};
        return this.gain;
    }

    // Every configuration's mean covers the same inputs: those that have a figure on all the configurations that have any.
    coveredInputs(metric) {
        if (metric.covered?.baseline !== this.baseline) {
            const inputs = range(this.inputs.length), known = (...point) => !Number.isNaN((metric.measure ?? metric.at)(...point));
            const places = this.places.filter(place => inputs.some(input => known(input, place)));
            metric.covered = {baseline: this.baseline, inputs: inputs.filter(input => places.every(place => known(input, place)))};
        }
        return metric.covered.inputs;
    }

    valuesForMean(metric, configuration) {
        return this.coveredInputs(metric).map(input => metric.at(input, configuration)).filter(value => !Number.isNaN(value));
    }

    mean(metric, configuration) {
        const values = this.valuesForMean(metric, configuration);
        return metric.geometric ? geometricMean(values) : sum(values) / values.length;
    }

    describe(configuration) {
        return this.configurations[configuration].values.join(", ");
    }

    // Each configuration with its mean gain, the best first. Those that have no figure come last.
    ranking() {
        return this.places.map(place => ({place, gain: this.mean(this.gain, place),
                                          inputs: this.valuesForMean(this.gain, place).length,
                                          bytes: sum(this.caches[place].map(cache => cache.bytes))}))
            .sort((a, b) => Number.isNaN(a.gain) - Number.isNaN(b.gain) || this.gain.sign * (b.gain - a.gain) || a.bytes - b.bytes);
    }
}

// The rows of a ranking that no smaller or equal cache matches, the smallest first.
function frontierOf(ranking) {
    const frontier = [];
    for (const row of ranking.filter(row => Number.isFinite(row.gain)))
        if (!frontier.length || row.bytes < frontier[0].bytes)
            frontier.unshift(row);
    return frontier;
}
