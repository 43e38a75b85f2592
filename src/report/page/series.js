// A run's statistics over time.
"use strict";

// What the charts can be drawn against. Each is {name, title, edges}, with an edge at each end of each sample.
function timeAxes({series, stats}) {
    const length = Object.values(series.stats)[0]?.length ?? 0;
    const axis = (name, title, lengths, scale = 1) => {
        let edge = 0;
        return {name, title, edges: [0, ...range(length).map(i => edge += scale * (lengths?.[i] ?? 0))]};
    };
    const [unit, scale] = stats.seconds < 1e-3 ? ["µs", 1e6] : ["ms", 1e3];
    return [stats.seconds > 0 && axis("time", `Simulated time (${unit})`, series.stats.seconds, scale),
            stats.instructions > 0 ? axis("instructions", "Instructions", series.stats.instructions)
                                   : axis("records", "Records", range(length).fill(series.interval))].filter(Boolean);
}

class TimeCharts {
    constructor(result) {
        this.columns = result.series.stats;
        this.hasInstructions = result.stats.instructions > 0;
        this.axes = timeAxes(result);
        this.redraws = [];
    }

    // `describe` gives the chart's lines, each with its `values`, and its y axis. The first card chooses every x axis.
    show(id, heading, describe, controls = []) {
        if (!this.along) {
            this.along = chooser("along", "By", this.axes.map(axis => axis.name), () => this.redraws.forEach(draw => draw()));
            controls.push(this.along);
        }
        const figure = new Figure(card(id, heading, {controls}));
        const redraw = () => this.draw(figure, ...describe());
        this.redraws.push(redraw);
        redraw();
        return redraw;
    }

    // Each sample is a step that lasts as long as its stretch.
    draw(figure, lines, y) {
        const {title, edges} = this.axes[this.along.index];
        const x = numberAxis(title, {max: edges[edges.length - 1]});
        Object.assign(x.ticks, {maxRotation: 0, includeBounds: false});
        const steps = lines.map(({values, ...style}) => ({stepped: true, pointRadius: 0, borderWidth: 1.5, ...style,
            data: edges.map((edge, i) => ({x: edge, y: values[Math.min(i, values.length - 1)] ?? NaN}))}));
        figure.draw("line", steps, {x, y}, {parsing: false, interaction: {mode: "index", intersect: false},
                                            tooltip: {filter: item => item.raw.y > 0 || lines.length === 1}});
    }

    showLines(id, heading, names, title) {
        const lines = names.filter(name => name in this.columns).map((name, i) =>
            ({label: name.replace(/\.mpki$/, ""), values: this.columns[name], ...seriesStyle(i),
              borderDash: i % 2 ? [5, 2] : []}));
        if (lines.length)
            this.show(id, heading, () => [lines, numberAxis(title)]);
    }

    showCauses(causes) {
        const cpiOf = ({name}) => this.columns[`cpi.${name}`] ?? [];
        const totals = this.axes[0].edges.map((_, i) => sum(causes.map(cause => cpiOf(cause)[i] ?? 0)));
        const layers = causes.filter(cause => cause.share >= 0.0005).map((cause, place) =>
            ({label: cause.name, values: cpiOf(cause).map((cpi, i) => 100 * cpi / totals[i]), pointStyle: "rect",
              backgroundColor: cause.colour, borderWidth: 0, fill: place ? "-1" : "origin"}));
        if (layers.length)
            this.show("cpi-over-time", "Causes over time",
                      () => [layers, numberAxis("Share of cycles (%)", {stacked: true, max: 100})]);
    }

    showAny() {
        const names = Object.keys(this.columns);
        if (!names.length)
            return;
        const choice = chooser("statistic", "", names, () => redraw(), names.indexOf("loads"));
        const redraw = this.show("any-over-time", "Over time", () => {
            const name = names[choice.index];
            return [[{label: name, values: this.columns[name], ...seriesStyle(0)}], numberAxis(withUnit(name))];
        }, [choice]);
    }

    showRates(caches) {
        this.showLines("ipc-over-time", "IPC over time", ["ipc"], "Instructions per cycle");
        if (this.hasInstructions)
            this.showLines("mpki-over-time", "MPKI over time", [...caches.map(({name}) => `${name}.mpki`), "branch.mpki"],
                           "Misses per 1000 instructions");
        this.showLines("dram-over-time", "DRAM bandwidth over time", ["dram.bandwidth_gbs"], "Bandwidth (GB/s)");
        this.showAny();
    }
}
