// The page's data, numbers as text, and what each statistic means.
"use strict";

const DATA = JSON.parse(document.getElementById("data").textContent);

const sum = values => values.reduce((total, value) => total + value, 0);
const greatest = values => values.reduce((most, value) => Math.max(most, value), -Infinity);
const least = values => -greatest(values.map(value => -value));
const range = length => Array.from({length}, (_, i) => i);
const baseName = path => path.replace(/\/+$/, "").split("/").pop();

const WHOLE = new Intl.NumberFormat("en-US", {maximumFractionDigits: 0});
const FOUR_DIGITS = new Intl.NumberFormat("en-US", {maximumSignificantDigits: 4});
const COMPACT = new Intl.NumberFormat("en-US", {notation: "compact", maximumSignificantDigits: 3});

function formatNumber(value) {
    if (!Number.isFinite(value))
        return "–";
    if (value && Math.abs(value) < 1e-4)
        return Number(value.toPrecision(4)).toExponential();
    return (Math.abs(value) >= 1000 ? WHOLE : FOUR_DIGITS).format(value);
}

const formatCompact = value => Math.abs(value) >= 1e4 ? COMPACT.format(value).replace("B", "G") : formatNumber(value);
const formatFixed = (value, digits) => Number.isFinite(value) ? value.toFixed(digits) : "–";
const formatShare = share => Number.isFinite(share) ? `${(100 * share).toFixed(1)}%` : "–";
const counted = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

function formatScaled(value, step, units) {
    let unit = 0;
    for (; value >= step && unit < units.length - 1; unit++)
        value /= step;
    return `${formatNumber(value)} ${units[unit]}`;
}

const formatBytes = bytes => formatScaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
const formatSeconds = seconds => formatScaled(seconds * 1e9, 1000, ["ns", "µs", "ms", "s"]);

// From the rows of the manual's table, where CACHE stands for any cache's name.
const DEFINITIONS = new Map([...DATA.reference.matchAll(/^\| `(.+?)` \| (.*?) \| (.*) \|$/gm)]
    .map(([, name, unit, meaning]) => [name, {unit, meaning}]));

function definitionOf(name) {
    const total = name.replace(/\.\d+\./, ".").replace(/^core\./, "");
    const spellings = [total, name.replace(/\.\d+\./, ".N."), total.replace(/^cpi\..*/, "cpi.CACHE"),
                       total.replace(/^(?!curve\.)[^.]+\./, "CACHE.")];
    return spellings.map(spelling => DEFINITIONS.get(spelling)).find(Boolean) ?? {unit: "", meaning: ""};
}

function withUnit(name) {
    const {unit} = definitionOf(name);
    return unit && unit !== name ? `${name} (${unit})` : name;
}
