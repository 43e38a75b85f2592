// A run's statistics over time.
"use strict";

class TimeCharts {
    constructor({series, stats}) {
        this.columns = series.stats;
        const work = series.stats.instructions ?? [], length = Object.values(series.stats)[0]?.length ?? 0;
        this.byInstructions = stats.instructions > 0 && work.length === length;
        this.edges = [0];
        for (let i = 0; i < length; i++)
            this.edges.push(this.edges[i] + (this.byInstructions ? work[i] : series.interval));
    }

    // Each sample is a step that lasts as long as its stretch.
    steps(name, label, style) {
        const values = this.columns[name] ?? [];
        return {label, stepped: true, pointRadius: 0, borderWidth: 1.5, ...style,
                data: this.edges.map((x, i) => ({x, y: values[Math.min(i, values.length - 1)] ?? NaN}))};
    }

    draw(figure, datasets, title, stacked = false) {
        const x = numberAxis(this.byInstructions ? "Instructions" : "Records", {max: this.edges[this.edges.length - 1]});
        x.ticks = {...x.ticks, maxRotation: 0, includeBounds: false};
        figure.draw("line", datasets, {x, y: numberAxis(title, {stacked})}, {
            parsing: false, interaction: {mode: "index", intersect: false},
            tooltip: {filter: item => item.raw.y > 0 || datasets.length === 1}});
    }

    showLines(id, heading, names, title) {
        const lines = names.filter(name => name in this.columns).map((name, i) =>
            this.steps(name, name.replace(/\.mpki$/, ""), {...seriesStyle(i), borderDash: i % 2 ? [5, 2] : []}));
        if (lines.length)
            this.draw(new Figure(card(id, heading)), lines, title);
    }

    showCauses(causes) {
        const layers = causes.filter(cause => cause.share >= 0.002).map(({name, colour}, i) =>
            this.steps(`cpi.${name}`, name, {backgroundColor: colour, borderWidth: 0, fill: i ? "-1" : "origin"}));
        if (layers.length)
            this.draw(new Figure(card("cpi-over-time", "CPI stack over time")), layers, "Cycles per instruction", true);
    }

    showAny() {
        const names = Object.keys(this.columns);
        const update = () => this.draw(figure, [this.steps(names[choice.index], names[choice.index], seriesStyle(0))],
                                       withUnit(names[choice.index] ?? ""));
        const choice = chooser("statistic", "", names, update, names.indexOf("loads"));
        const figure = new Figure(card("any-over-time", "Any statistic over time", {controls: [choice]}));
        update();
    }

    showRates(caches) {
        this.showLines("ipc-over-time", "IPC over time", ["ipc"], "Instructions per cycle");
        if (this.byInstructions)
            this.showLines("mpki-over-time", "MPKI over time", [...caches.map(({name}) => `${name}.mpki`), "branch.mpki"],
                           "Misses per 1000 instructions");
        this.showLines("dram-over-time", "DRAM bandwidth over time", ["dram.bandwidth_gbs"], "Bandwidth (GB/s)");
        this.showAny();
    }
}
