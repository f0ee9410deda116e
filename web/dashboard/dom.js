// Builds and updates elements. Strings only ever become text nodes.

/** @param {Child} child @returns {(Node | string)[]} */
const flatten = child => Array.isArray(child) ? child.flatMap(flatten) : child ? [child] : [];

/**
 * `on…` attributes add listeners, and those that are false or undefined are left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | undefined | ((event: any) => void)>} attributes
 * @param {Child[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.slice(2), value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? '' : `${value}`);
  }
  element.append(...flatten(children));
  return element;
}

/** @param {Node} old @param {Node} next */
function morph(old, next) {
  if (old.isEqualNode(next)) return;
  if (!(old instanceof Element && next instanceof Element) || old.tagName !== next.tagName) {
    old.parentNode?.replaceChild(next, old);
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!next.hasAttribute(name) && name !== 'open') old.removeAttribute(name);  // the user opens a <details>
  }
  for (const {name, value} of next.attributes) old.setAttribute(name, value);
  morphChildren(old, next);
}

/** @param {Element} old @param {Element} next */
function morphChildren(old, next) {
  const wanted = [...next.childNodes];
  while (old.childNodes.length > wanted.length) old.lastChild?.remove();
  wanted.forEach((child, index) => old.childNodes[index] ? morph(old.childNodes[index], child) : old.append(child));
}

/**
 * Changes only what differs, so that focus and selection last. An element that stays keeps its old listeners.
 * @param {Element} parent @param {Child[]} children
 */
export function fill(parent, ...children) {
  morphChildren(parent, el('div', {}, children));
}

/**
 * Whether moving things inside `element` would move them from under the user.
 * @param {Element} element
 */
export const inUse = element => element.querySelector('a:hover, :focus-visible') !== null;

/** @param {string} selector */
export const find = selector => /** @type {HTMLElement} */ (document.querySelector(selector));
