// The page of a sweep.
"use strict";

const MOST_NAMED_LINES = 14, MOST_BAR_GROUPS = 24, MOST_BARS_IN_GROUP = 7;

const meanName = metric => metric.geometric ? "geometric mean" : "arithmetic mean";
const statusText = status => status.failed === undefined ? status : `failed: ${status.failed}`;
const formatGain = gain => formatFixed(gain, 3);

class SweepPage {
    constructor(study) {
        this.study = study;
        this.showControls();
        this.lines = new Figure(card("lines", study.axes.length ? "Each input" : "The inputs", {wide: study.axes.length < 2}));
        this.linesNote = addNote(document.getElementById("lines"));
        if (study.axes.length > 1) {
            this.mapped = chooser("input", "", ["mean of the inputs", ...study.shortNames], () => this.drawHeatMap());
            this.heat = new Drawing(card("heat", "Two keys", {controls: [this.mapped]}));
        }
        if (study.gain) {
            this.bars = new Figure(card("gains", `${study.gain.name} of each input`, {wide: true}));
            this.barsNote = addNote(document.getElementById("gains"));
            this.frontier = new Figure(card("frontier", "The best for their total cache size"));
            this.ranked = new Table(card("ranking", "Configurations, the best first"), {rowsAtFirst: 8});
        }
        this.points = new Table(card("points", "All points", {wide: true}),
                                {rowsAtFirst: 25, filter: true, rowClass: row => row.status === "ok" ? undefined : "failed"});
        this.drawAll();
    }

    showControls() {
        const {study} = this, names = study.axes.map(axis => axis.name), redraw = () => this.drawSlice();
        const first = study.gain ? 0 : study.metrics.findIndex(({name}) => name === "ipc" || name.endsWith(".mpki"));
        this.metricChoice = chooser("metric", "Show", study.metrics.map(({name}) => name), () => this.drawAll(), first);
        this.across = names.length > 0 && chooser("across", "against", names, redraw);
        this.down = names.length > 2 && chooser("down", "and", names, redraw, 1);
        this.held = study.axes.map((axis, i) =>
            chooser(`held-${i}`, `at ${axis.name}`, axis.labels, redraw, axis.stepOf[study.baseline]));
        const rebase = () => {
            study.baseline = baseline.index;
            this.drawAll();
        };
        const baseline = study.gain &&
            chooser("baseline", "Baseline", study.places.map(place => study.describe(place)), rebase, study.baseline);
        card("controls", "", {wide: true, controls: [this.metricChoice, this.across, this.down, this.held, baseline]});
    }

    get metric() {
        return this.study.metrics[this.metricChoice.index];
    }

    // The configurations that have the held value on every axis but these.
    slice(...free) {
        const {axes, places} = this.study;
        return places.filter(place => axes.every((axis, i) => free.includes(axis) || axis.stepOf[place] === this.held[i].index));
    }

    drawAll() {
        this.drawSlice();
        this.drawPoints();
        if (!this.study.gain)
            return;
        const ranking = this.study.ranking(), frontier = frontierOf(ranking);
        this.drawGains(ranking);
        this.drawFrontier(ranking, frontier);
        this.drawRanking(ranking, frontier);
    }

    drawSlice() {
        this.held.forEach((choice, i) => { choice.hidden = i === this.across.index; });
        if (!this.metric)
            return;
        if (this.across)
            this.drawLines();
        else
            this.drawCorpus();
        if (this.heat)
            this.drawHeatMap();
    }

    drawCorpus() {
        const {study, metric} = this;
        this.lines.draw("bar", [{label: metric.name, data: study.inputs.map((_, input) => metric.at(input, 0)),
                                 backgroundColor: COLOURS[0], maxBarThickness: 60}],
                        {x: titled("Input", {grid: {display: false}}), y: numberAxis(metric.title)}, {labels: study.shortNames});
        this.linesNote.textContent = `The ${meanName(metric)} is ${formatNumber(study.mean(metric, 0))}.`;
    }

    drawLines() {
        const {study, metric} = this, axis = study.axes[this.across.index], places = this.slice(axis);
        const named = study.inputs.length <= MOST_NAMED_LINES;
        const faint = {borderColor: "#0072b244", backgroundColor: "#0072b244", borderWidth: 1, pointRadius: 1};
        const lines = study.shortNames.map((label, input) => ({label, data: places.map(place => metric.at(input, place)),
                                                               ...named ? {...seriesStyle(input), pointRadius: 4} : faint}));
        if (lines.length > 1)
            lines.unshift({label: meanName(metric), data: places.map(place => study.mean(metric, place)), borderColor: INK,
                           backgroundColor: INK, borderWidth: 3, borderDash: [7, 4], pointRadius: 0});
        this.lines.draw("line", lines, {x: titled(axis.name), y: numberAxis(metric.title, {beginAtZero: metric !== study.gain})},
                        {labels: places.map(place => axis.labels[axis.stepOf[place]]), legend: named});
        this.linesNote.textContent = [definitionOf(metric.name).meaning,
            !named && `The dashed line is the ${meanName(metric)}; point at another for its name`,
            lines.some(line => line.data.some(Number.isNaN)) && "A gap is a point with no figure, whose input the mean leaves out",
        ].filter(Boolean).map(sentence => `${sentence}.`).join(" ");
    }

    drawHeatMap() {
        const {study, metric} = this, across = study.axes[this.across.index], input = this.mapped.index - 1;
        const down = [study.axes[this.down.index], ...study.axes].find(axis => axis && axis !== across);
        const cells = this.slice(across, down).map(place =>
            ({place, value: input < 0 ? study.mean(metric, place) : metric.at(input, place)}));
        const values = cells.map(cell => cell.value).filter(Number.isFinite), low = least(values), high = greatest(values);
        const left = 110, tall = 250, width = 400 / across.labels.length, height = tall / down.labels.length;
        const squares = cells.map(({place, value}) => {
            const [x, y] = [left + across.stepOf[place] * width, tall - (down.stepOf[place] + 1) * height];
            const share = (value - low) / (high - low), known = Number.isFinite(value);
            return svg("g", {"data-cell": study.describe(place)},
                svg("title", {}, `${study.describe(place)}: ${formatNumber(value)}`),
                svg("rect", {x, y, width, height, fill: known ? heatColour(share) : RULE, stroke: "#fff"}),
                width >= 36 && height >= 14 &&
                    caption(x + width / 2, y + height / 2, formatCompact(value),
                            {"dominant-baseline": "central", "font-size": 11, fill: share > 0.6 || !known ? INK : "#fff"}));
        });
        const spaced = (labels, room, needed, draw) =>
            labels.map((label, step) => step % Math.ceil(needed / room) === 0 && draw(label, (step + 0.5) * room));
        const longest = greatest(across.labels.map(label => label.length));
        this.heat.draw(610, 300, [squares,
            spaced(across.labels, width, 7 * longest, (label, at) => caption(left + at, tall + 16, label, {fill: SOFT})),
            spaced(down.labels, height, 13, (label, at) => caption(left - 6, tall - at + 4, label, {"text-anchor": "end", fill: SOFT})),
            caption(left + 200, tall + 40, across.name),
            caption(0, 0, down.name, {transform: `translate(14 ${tall / 2}) rotate(-90)`}),
            heatKey(545, 0, tall, input < 0 ? `${metric.name}, ${meanName(metric)}` : metric.title, formatCompact(low),
                    formatCompact(high))]);
    }

    drawGains(ranking) {
        const {study} = this, inputs = range(Math.min(study.inputs.length, MOST_BAR_GROUPS));
        const others = ranking.filter(row => row.place !== study.baseline);
        const bars = others.slice(0, MOST_BARS_IN_GROUP).sort((a, b) => a.place - b.place).map(({place, gain}, i) =>
            ({label: study.describe(place), base: 1, maxBarThickness: 40, backgroundColor: COLOURS[i],
              data: [...inputs.map(input => study.gain.at(input, place)), gain]}));
        this.bars.draw("bar", bars, {x: titled("Input", {grid: {display: false}}), y: numberAxis(study.gain.title, {beginAtZero: false})},
                       {labels: [...inputs.map(input => study.shortNames[input]), "geometric mean"], legend: true});
        this.barsNote.textContent = [`The baseline is ${study.describe(study.baseline)}.`,
            Object.keys(study.mixes).length && "A mix's speed-up is its weighted speed-up, against the baseline's alone runs.",
            study.lacksAloneRuns() && "This baseline has none, so the mixes have no speed-up; sweep with --alone.",
            others.length > bars.length && `These are the best ${bars.length} configurations.`,
            study.inputs.length > inputs.length && `The first ${inputs.length} inputs are shown, and the mean covers all.`,
        ].filter(Boolean).join(" ");
    }

    drawFrontier(ranking, frontier) {
        const {study} = this, rows = ranking.filter(row => Number.isFinite(row.gain) && row.bytes), sizes = rows.map(row => row.bytes);
        const dots = chosen => chosen.map(({bytes, gain, place}) => ({x: bytes, y: gain, place}));
        const stepSize = 2 ** Math.ceil(Math.log2((greatest(sizes) - least(sizes) || greatest(sizes)) / 5));
        const bytesAxis = greatest(sizes) >= 4 * least(sizes)
            ? logAxis("Total cache size (bytes)", least(sizes), greatest(sizes), formatBytes)
            : titled("Total cache size (bytes)", {type: "linear", ticks: {callback: formatBytes, stepSize}});
        this.frontier.draw("scatter", [
            {label: "Best for its size", data: dots(frontier), showLine: true, stepped: true, ...seriesStyle(1), pointRadius: 5},
            {label: "Others", data: dots(rows.filter(row => !frontier.includes(row))), backgroundColor: "#0072b288", pointRadius: 3},
        ], {x: bytesAxis, y: numberAxis(`${study.gain.name} (geometric mean)`, {beginAtZero: false})},
        {tooltip: {callbacks: {label: ({raw}) => `${study.describe(raw.place)}: ${formatGain(raw.y)} with ${formatBytes(raw.x)}`}}});
    }

    keyColumns() {
        const {keys, configurations} = this.study;
        const plain = text => text === "" || Number.isNaN(Number(text)) ? text : Number(text);
        return keys.map((title, key) => ({title, value: ({place}) => plain(configurations[place].plain[key]),
                                          show: (_, {place}) => configurations[place].values[key]}));
    }

    drawRanking(ranking, frontier) {
        const remark = row => [row.place === this.study.baseline && "baseline", frontier.includes(row) && "best for its size"];
        this.ranked.show([...this.keyColumns(),
            numberColumn(this.study.gain.name, row => row.gain, formatGain, "The geometric mean over the inputs"),
            numberColumn("Inputs", row => row.inputs, undefined, "How many inputs the mean covers"),
            numberColumn("Total cache", row => row.bytes || NaN, bytes => bytes ? formatBytes(bytes) : "–"),
            {title: "Remark", kind: "soft", value: row => remark(row).filter(Boolean).join(", ")}], ranking);
    }

    // Failures come first, so that none is missed.
    drawPoints() {
        const {study} = this, usual = /^(ipc|dram\.bandwidth_gbs|(?!.tlb)[^.]+\.mpki)$/;
        const metrics = new Set([this.metric, study.gain, ...study.metrics.filter(({name}) => usual.test(name))].filter(Boolean));
        const rows = study.inputs.flatMap((_, input) =>
            study.places.map(place => ({input, place, status: statusText(study.statuses[study.point(input, place)])})));
        this.points.show([{title: "Input", kind: "name", value: row => study.shortNames[row.input]}, ...this.keyColumns(),
                          {title: "Status", value: row => row.status},
                          ...[...metrics].map(({name, title, at}) => numberColumn(name, row => at(row.input, row.place), undefined, title))],
                         rows.sort((a, b) => (a.status === "ok") - (b.status === "ok")));
    }
}

function showSweep(sweep) {
    const study = new Study(sweep), best = study.gain && study.ranking()[0];
    const failed = sweep.statuses.filter(status => status.failed !== undefined).length;
    const missing = sweep.statuses.filter(status => status === "missing").length;
    showHeading("sweep", baseName(sweep.folder) || sweep.folder,
                [!sweep.keys.includes("machine") && `the ${sweep.machine} machine`, ...sweep.overrides,
                 sweep.keys.length && `varying ${sweep.keys.join(", ")}`]);
    showTiles([
        {id: "points", value: formatNumber(sweep.statuses.length),
         label: `points: ${counted(sweep.inputs.length, "input")} × ${counted(study.places.length, "configuration")}`},
        {id: "failed", value: failed && formatNumber(failed), label: "failed"},
        {id: "missing", value: missing && formatNumber(missing), label: "not run yet"},
        best?.inputs && {id: "best", value: study.describe(best.place), label: "the best configuration"},
        best?.inputs && {id: "gain", value: `${formatGain(best.gain)}×`,
                         label: `its ${study.gain.name.toLowerCase()} against ${study.describe(study.baseline)}`},
    ]);
    return new SweepPage(study);
}
