// A sweep's points as numbers: its axes, its metrics, and their means over the inputs.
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

    // A metric is {name, title, at(input, configuration), geometric}. A geometric mean cannot take a zero.
    statistic(name) {
        return {name, title: withUnit(name), at: (input, configuration) => this.stat(name, input, configuration),
                geometric: this.stats[name].every(value => value === null || value > 0)};
    }

    // What the configurations are ranked by: speed, or the last cache's misses if there is no timing.
    findGain() {
        const misses = Object.keys(this.stats).filter(name => /^[^.]+\.misses$/.test(name)).pop();
        const timed = "seconds" in this.stats;
        if (!this.axes.length || !(timed || misses))
            return undefined;
        const measure = (...point) => timed ? (this.stat("instructions", ...point) || 1) / this.stat("seconds", ...point)
                                            : this.stat(misses, ...point);
        const at = (input, configuration) => {
            const [value, reference] = [measure(input, configuration), measure(input, this.baseline)];
            return value === reference ? 1 : value / reference;
        };
        this.gain = {name: timed ? "Speed-up" : `Relative ${misses}`, at, geometric: true, sign: timed ? 1 : -1,
                     title: `${timed ? "Speed-up" : misses} (× baseline)`};
        return this.gain;
    }

    valuesForMean(metric, configuration) {
        return this.inputs.map((_, input) => metric.at(input, configuration))
            .filter(value => Number.isFinite(value) && (value > 0 || !metric.geometric));
    }

    mean(metric, configuration) {
        const values = this.valuesForMean(metric, configuration);
        return metric.geometric ? geometricMean(values) : sum(values) / values.length;
    }

    describe(configuration) {
        return this.configurations[configuration].values.join(", ");
    }

    // Each configuration with its mean gain, the best first. One that lacks some inputs comes after those that lack none.
    ranking() {
        return this.places.map(place => ({place, gain: this.mean(this.gain, place),
                                          inputs: this.valuesForMean(this.gain, place).length,
                                          bytes: sum(this.caches[place].map(cache => cache.bytes))}))
            .sort((a, b) => b.inputs - a.inputs || this.gain.sign * (b.gain - a.gain) || a.bytes - b.bytes);
    }
}

// The rows of a ranking that no smaller or equal cache matches, the smallest first.
function frontierOf(ranking) {
    const frontier = [];
    for (const row of ranking.filter(row => row.inputs && row.inputs === ranking[0].inputs))
        if (!frontier.length || row.bytes < frontier[0].bytes)
            frontier.unshift(row);
    return frontier;
}
