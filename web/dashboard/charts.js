// Allowed and refused requests over time, drawn by Chart.js.

import {call} from './api.js';
import {el} from './dom.js';
import {count} from './format.js';

const RANGES = [60, 300, 900];
let range = RANGES[0];

/**
 * The empty name is all policies.
 * @param {string[]} policies @returns {Promise<TrafficReport>}
 */
export const fetchTraffic = policies =>
  call('traffic', [['seconds', `${range}`], ...policies.map(name => ['policy', name])]);

/** @param {string} name */
const token = name => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** @param {number} seconds before now */
const ago = seconds => seconds === 0 ? 'now' : seconds <= 60 && range === 60 ? `${seconds} s ago`
  : `${seconds >= 60 ? `${Math.floor(seconds / 60)} min ` : ''}${seconds % 60 ? `${seconds % 60} s ` : ''}ago`;

/** @param {boolean} small */
function options(small) {
  const tooltip = {enabled: !small, boxPadding: 4, callbacks: {
    title: (/** @type {any[]} */ points) => ago(-points[0].parsed.x),
    label: (/** @type {any} */ point) => `${point.dataset.label}: ${count(point.parsed.y)}/s`,
  }};
  return {
    animation: false,
    maintainAspectRatio: false,
    ...small && {events: [], layout: {autoPadding: false, padding: 1}},
    interaction: {mode: 'index', intersect: false},
    elements: {point: {radius: 0}, line: {borderWidth: small ? 1.5 : 2, cubicInterpolationMode: 'monotone'}},
    plugins: {legend: {display: false}, tooltip},
    scales: {
      x: {type: 'linear', display: !small, max: 0, grid: {display: false, drawBorder: false},
        ticks: {maxRotation: 0, autoSkipPadding: 24, callback: (/** @type {number} */ x) => ago(-x)}},
      y: {display: !small, min: 0, suggestedMax: 1, grid: {drawBorder: false, drawTicks: false},
        ticks: {maxTicksLimit: 5, padding: 8, callback: (/** @type {number} */ y) => count(y)}},
    },
  };
}

export class TrafficChart {
  /** @param {HTMLElement} box in the page @param {boolean} small */
  constructor(box, small) {
    this.canvas = el('canvas', {role: 'img', 'aria-label': 'Allowed and refused requests a second'});
    box.append(this.canvas);
    Chart.defaults.font.family = token('font');
    // No line along zero, where one colour would cover the other.
    const segment = {borderColor: (/** @type {any} */ {p0, p1}) => p0.parsed.y + p1.parsed.y ? undefined : '#0000'};
    const datasets = ['Allowed', 'Refused'].map((label, index) =>
      ({label, data: [], fill: 'origin', order: -index, segment}));
    this.chart = new Chart(this.canvas, {type: 'line', data: {datasets}, options: options(small)});
  }

  /** @param {Series} series @param {number} step */
  draw(series, step) {
    if (!this.chart.canvas) return;  // closed while its series was on the way
    for (const [index, name] of /** @type {const} */ (['allowed', 'refused']).entries()) {
      const totals = series[name];
      Object.assign(this.chart.data.datasets[index], {
        data: totals.map((total, at) => ({x: (at + 1 - totals.length) * step, y: total / step})),
        borderColor: token(name),
        backgroundColor: `${token(name)}22`,
      });
    }
    const {x, y} = this.chart.options.scales;
    x.min = step - range;
    x.ticks.stepSize = range === 60 ? 10 : range / 5;
    x.ticks.includeBounds = false;
    x.ticks.color = y.ticks.color = token('muted');
    y.grid.color = token('line');
    this.chart.update();
  }

  close() {
    this.chart.destroy();
    this.canvas.remove();
  }
}

/**
 * The large chart, with the choice of range for every chart.
 * @param {string} policy
 */
export function trafficCard(policy) {
  const idle = el('p', {class: 'empty', hidden: true}, 'No requests in this time. Try ',
    el('code', {}, `POST /v1/acquire/${policy || 'POLICY'}`), ' on the API’s port.');
  const box = el('div', {class: 'chart'}, idle);
  const buttons = RANGES.map(seconds => el('button', {type: 'button', 'aria-pressed': `${seconds === range}`,
    onclick() {
      range = seconds;
      buttons.forEach((button, index) => button.setAttribute('aria-pressed', `${RANGES[index] === range}`));
      dispatchEvent(new Event('refresh'));
    }}, `${seconds / 60} min`));
  /** @type {TrafficChart | undefined} */
  let chart;
  return {
    element: el('section', {class: 'card stack tight', id: 'traffic'},
      el('div', {class: 'row'}, el('h2', {class: 'grow'}, 'Requests\u00a0a\u00a0second'),
        el('span', {class: 'legend allowed small'}, 'Allowed'),
        el('span', {class: 'legend refused small'}, 'Refused'),
        el('div', {class: 'ranges', role: 'group', 'aria-label': 'Range of the charts'}, buttons)),
      box),
    async refresh() {
      const {step, series} = await fetchTraffic([policy]);
      idle.hidden = [...series[0].allowed, ...series[0].refused].some(Boolean);
      if (box.isConnected) (chart ??= new TrafficChart(box, false)).draw(series[0], step);
    },
    close: () => chart?.close(),
  };
}
