// A text box for YAML. Its own text is transparent, over a painting of the lines in sight.

import {el} from './dom.js';

// As in dashboard.css.
const LINE_HEIGHT = 20;
const PADDING = 10;
const LONGEST_COLOURED = 500;

/** @param {string} line */
function coloured(line) {
  if (line.length > LONGEST_COLOURED) return line;
  return line.split(/("[^"]*"|'[^']*'|(?<!\S)#.*|<hidden[-\d]*>|[\w.-]+(?=:(?:\s|$)))/).map((piece, index) => {
    if (index % 2 === 0 || /^["']/.test(piece)) return piece;
    return el('span', {class: piece[0] === '#' ? 'muted' : piece[0] === '<' ? 'warning' : 'name'}, piece);
  });
}

export class CodeBox {
  /** @param {() => void} changed */
  constructor(changed) {
    this.wrongLine = 0;
    this.painting = el('div', {class: 'paint', 'aria-hidden': 'true'});
    this.area = el('textarea', {
      'aria-label': 'Rules', wrap: 'off', spellcheck: 'false', autocapitalize: 'off', autocomplete: 'off',
      oninput: () => {
        this.paint();
        changed();
      },
      onscroll: () => this.paint(),
      onkeydown: event => this.keepIndent(event),
    });
    this.element = el('div', {class: 'card code'}, this.painting, this.area);
    new ResizeObserver(() => this.paint()).observe(this.area);
  }

  get text() { return this.area.value; }

  set text(text) {
    if (text !== this.text) this.area.value = text;
    this.paint();
  }

  /** @param {number} line from 1, or 0 for none */
  mark(line) {
    this.wrongLine = line;
    this.paint();
  }

  /** @param {number} line */
  goTo(line) {
    const start = this.text.split('\n', line - 1).reduce((length, each) => length + each.length + 1, 0);
    this.area.setSelectionRange(start, start);
    this.area.focus();
    this.area.scrollTop = line * LINE_HEIGHT - this.area.clientHeight / 2;
  }

  paint() {
    const {scrollTop, scrollLeft, offsetHeight} = this.area;
    const first = Math.max(Math.floor((scrollTop - PADDING) / LINE_HEIGHT), 0);
    const lines = this.text.split('\n', first + Math.ceil(offsetHeight / LINE_HEIGHT) + 1).slice(first);
    this.painting.style.top = `${PADDING + first * LINE_HEIGHT - scrollTop}px`;
    this.painting.replaceChildren(...lines.map((line, index) => {
      const number = first + index + 1;
      const text = el('span', {}, coloured(line));
      text.style.marginLeft = `${-scrollLeft}px`;
      return el('div', {class: number === this.wrongLine && 'wrong'}, el('i', {}, `${number}`), text);
    }));
  }

  /** @param {KeyboardEvent} event */
  keepIndent(event) {
    if (event.key !== 'Enter' || event.isComposing) return;
    const line = this.text.slice(0, this.area.selectionStart).split('\n').at(-1) ?? '';
    // Unlike setRangeText, this can be undone.
    if (document.execCommand('insertText', false, `\n${line.match(/^ */)?.[0]}`)) event.preventDefault();
  }
}
