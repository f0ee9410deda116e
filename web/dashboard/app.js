// Picks the page from the address, and refreshes it once a second or at a `refresh` event.

import {Problem, call, hasToken, useToken} from './api.js';
import {fill, find} from './dom.js';
import {keysPage} from './keys_page.js';
import {nodesPage} from './nodes_page.js';
import {notices} from './notices.js';
import {notice} from './parts.js';
import {policyPage} from './policy_page.js';
import {RulesPage} from './rules_page.js';
import {offerThemes} from './theme.js';
import {trafficPage} from './traffic_page.js';

const PERIOD_MS = 1000;
const SLOW_MS = 4000;

const signIn = find('#sign-in');
const rulesPage = new RulesPage();
/** @type {View} */
let view;
let address = '';
/** @type {Date | undefined} */
let lastHeard;
let wake = () => {};

/** @param {string} text */
const decoded = text => new URLSearchParams(`x=${text.replaceAll('+', '%2B')}`).get('x') ?? '';

function navigate() {
  if (location.hash.startsWith('#token=')) {
    useToken(decoded(location.hash.slice('#token='.length)));
    history.replaceState(null, '', address || '#/');
  }
  if (location.hash !== address || !view) show(address = location.hash);
  wake();
}

/** @param {string} hash */
function show(hash) {
  const [, page = '', name = '', query = ''] = hash.match(/^#\/([^/?]*)\/?([^?]*)\??(.*)/) ?? [];
  if (view) find('main').focus({preventScroll: true});
  view?.close?.();
  view = page === 'rules' ? rulesPage
    : page === 'nodes' ? nodesPage()
      : page === 'keys' ? keysPage(decoded(name), Object.fromEntries(new URLSearchParams(query)))
        : page === 'policy' ? policyPage(decoded(name)) : trafficPage();
  find('#view').replaceChildren(view.element);
  scrollTo(0, 0);
  document.title = `${view.title} · weir`;
  const links = [...document.querySelectorAll('nav a')];
  const current = links.find(link => link.getAttribute('href') === `#/${page}`) ?? links[0];
  links.forEach(link => link.removeAttribute('aria-current'));
  current.setAttribute('aria-current', 'page');
}

/** @param {'Live' | 'Offline' | 'Signed out'} status */
function showStatus(status) {
  find('#status').className = `badge ${status === 'Live' ? 'allowed' : 'refused'}`;
  fill(find('#status'), status);
  document.body.classList.toggle('stale', status !== 'Live');
  find('#view').hidden = lastHeard === undefined;
  const wasHidden = signIn.hidden;
  signIn.hidden = status !== 'Signed out';
  if (wasHidden && !signIn.hidden && !lastHeard) find('#sign-in input').focus();
}

function showOffline() {
  showStatus('Offline');
  const since = lastHeard ? `What you see is from ${lastHeard.toLocaleTimeString()}. ` : '';
  fill(find('#notices'), notice('refused', 'The server does not answer.', `${since}This page keeps trying.`));
}

async function refresh() {
  if (!hasToken()) return showStatus('Signed out');
  const slow = setTimeout(showOffline, SLOW_MS);
  try {
    /** @type {Overview} */
    const overview = await call('overview').finally(() => clearTimeout(slow));
    lastHeard = new Date();
    showStatus('Live');
    fill(find('#node'), overview.name);
    const problem = await view.refresh(overview).catch(Problem.from);
    fill(find('#notices'), notices(overview),
      problem ? notice('refused', 'This page is not up to date:', problem.message) : '');
  } catch (error) {
    if (Problem.from(error).status !== 401) return showOffline();
    showStatus('Signed out');
    fill(find('#notices'));
    fill(find('#sign-in [role=alert]'), 'The server does not take the last token.');
  }
}

signIn.addEventListener('submit', event => {
  event.preventDefault();
  const input = /** @type {HTMLInputElement} */ (find('#sign-in input'));
  useToken(input.value.trim());
  input.value = '';
  wake();
});
addEventListener('keydown', event => {
  const search = document.querySelector('input[type=search]');
  const typing = document.activeElement?.matches('input, textarea');
  if (event.key !== '/' || typing || !(search instanceof HTMLElement)) return;
  event.preventDefault();
  search.focus();
});
addEventListener('hashchange', navigate);
addEventListener('refresh', () => wake());
document.addEventListener('visibilitychange', () => wake());
offerThemes(find('#theme'));
navigate();

for (;;) {
  const due = new Promise(resolve => setTimeout(wake = () => resolve(undefined), PERIOD_MS));
  if (!document.hidden) await refresh().catch(reportError);
  await due;
}
