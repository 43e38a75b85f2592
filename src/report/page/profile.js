// The costliest functions, lines, instructions and data, and the source around them.
"use strict";

const placeOf = row => row.line ? `${baseName(row.file)}:${row.line}` : row.address;

// Instructions of one source line can lie in several functions.
function costsOfLine(profile, file, line) {
    const costs = {cycles: 0};
    for (const row of profile.lines.filter(row => row.file === file && row.line === line))
        for (const name of Object.keys(row).filter(name => name.startsWith("cycles")))
            costs[name] = (costs[name] ?? 0) + row[name];
    return costs;
}

const cyclesFor = (row, cause) => row[`cycles.${cause.name}`] ?? 0;
const largestBy = (items, size) => items.reduce((best, item) => size(item) > size(best) ? item : best, items[0]);
const mainCause = (row, causes) => row.cycles ? largestBy(causes, cause => cyclesFor(row, cause)) : undefined;

const causeLabel = cause => cause &&
    html("span", {class: "cause"}, html("span", {class: "swatch", style: `background: ${cause.colour}`}), cause.name);

function causeBar(row, causes, whole) {
    return html("div", {class: "causes"}, causes.filter(cause => cyclesFor(row, cause)).map(cause =>
        html("span", {style: `width: ${100 * cyclesFor(row, cause) / whole}%; background: ${cause.colour}`,
                      title: `${cause.name}: ${formatNumber(cyclesFor(row, cause))} cycles`})));
}

function missColumn(cache) {
    const classes = row => ["compulsory", "capacity", "conflict", "coherence"]
        .map(kind => ({kind, count: row[`${cache}.misses.${kind}`]})).filter(({count}) => count);
    const mostly = (misses, row) => { // a run without classes still counts coherence misses
        const commonest = largestBy(classes(row), ({count}) => count);
        return 3 * commonest?.count >= misses && html("span", {class: "soft"}, " ", commonest.kind);
    };
    const show = (misses, row) =>
        html("span", {title: classes(row).map(({kind, count}) => `${formatNumber(count)} ${kind}`).join(", ")},
             formatNumber(misses), mostly(misses, row));
    return numberColumn(`${cache} misses`, row => row[`${cache}.misses`] ?? 0, show);
}

function profileColumns(view, {profile, config, inputs}, causes) {
    const rows = profile[view], ofCode = view !== "data", most = greatest(rows.map(row => row.cycles));
    const missesIn = cache => profile.total[`${cache.name}.misses`] ?? 0;
    // Of a split first level, a side that hardly misses is not worth a column.
    const caches = cachesOf(config).filter((cache, _, all) =>
        all.every(other => other.level !== cache.level || 100 * missesIn(cache) >= missesIn(other)));
    const place = {title: "Line", kind: "code", value: placeOf, show: (text, row) => html("span", {title: row.file}, text)};
    return [
        numberColumn("Cycles", row => row.cycles / profile.total.cycles, formatShare, "Share of the run's cycles"),
        {title: "By cause", value: row => row.cycles, show: (_, row) => causeBar(row, causes, most)},
        {title: "Main cause", value: row => mainCause(row, causes)?.name,
         show: (_, row) => causeLabel(mainCause(row, causes))},
        view === "instructions" && {title: "Address", kind: "code", value: row => row.address},
        (view === "lines" || view === "instructions" && rows.some(row => row.line)) && place,
        {title: ofCode ? "Function" : "Object", kind: "code name", value: row => row.name,
         show: (name, row) => html("span", {title: row.module}, name)},
        inputs?.length > 1 && numberColumn("Input", row => row.input),
        ofCode && numberColumn("Instructions", row => row.instructions ?? 0),
        ofCode && numberColumn("Mispredicts", row => row.mispredictions ?? 0),
        ofCode && numberColumn("Load latency", row => row.load_latency, value => formatFixed(value, 1),
                               "Mean cycles from a load's issue to its result"),
        ...caches.map(({name}) => missColumn(name)),
    ];
}

function showHotSpots(result, causes) {
    const views = ["lines", "functions", "instructions", "data"].filter(view => result.profile[view].length);
    if (!views.length)
        return;
    const update = () => table.show(profileColumns(views[choice.index], result, causes), result.profile[views[choice.index]]);
    const choice = chooser("view", "By", views, update,
                           result.profile.lines.some(row => row.line) ? 0 : views.indexOf("functions"));
    const table = new Table(card("profile", "Where the cycles go", {wide: true, controls: [choice]}),
                            {rowsAtFirst: 8, filter: true});
    update();
}

function sourceListing(profile, causes, file, lines) {
    const most = greatest(profile.lines.map(row => row.cycles));
    return html("table", {class: "listing"}, Object.entries(lines).map(([number, text], i) => {
        const costs = costsOfLine(profile, file, Number(number)), share = costs.cycles / profile.total.cycles;
        const shown = share >= 0.0005, afterGap = i > 0 && !(number - 1 in lines);
        return html("tr", {class: `${share >= 0.01 ? "hot" : ""} ${afterGap ? "after-gap" : ""}`},
                    html("td", {class: "number"}, shown && formatShare(share)),
                    html("td", {}, shown && causeBar(costs, causes, most)),
                    html("td", {}, shown && causeLabel(mainCause(costs, causes))),
                    html("td", {class: "number soft"}, number), html("td", {class: "code"}, text));
    }));
}

function showSource({profile, host}, causes) {
    const reasons = new Map(Object.entries(host?.source_not_shown ?? {}));
    const listing = (file, lines) => Object.keys(lines).length
        ? html("div", {class: "scroll"}, sourceListing(profile, causes, file, lines))
        : html("p", {class: "note"}, `This file is not shown: ${reasons.get(file) ?? "it could not be read"}.`);
    const files = Object.entries(host?.source ?? {});
    if (files.length)
        card("source", "The source of the hottest lines", {wide: true})
            .append(...files.flatMap(([file, lines]) => [html("h3", {}, file), listing(file, lines)]));
}
