// The rules editor. There is one for as long as the tab lasts, so that leaving it loses no text.

import {Problem, call} from './api.js';
import {CodeBox} from './code_box.js';
import {diff, diffView} from './diff.js';
import {el, fill} from './dom.js';
import {plural} from './format.js';
import {nodeTable} from './nodes_page.js';
import {card, confirmed, empty, notice} from './parts.js';

const QUIET_BEFORE_CHECK_MS = 350;
const BETWEEN_LOADS_MS = 2500;

/** @implements {View} */
export class RulesPage {
  title = 'Rules';
  /**
   * What the edit is of.
   * @type {RulesReport | undefined}
   */
  base;
  /**
   * The file, if it has changed under an edit.
   * @type {RulesReport | undefined}
   */
  newer;
  /** Goes up with each edit and save, after which answers on their way are out of date. */
  turn = 0;
  saving = false;
  loadedAt = -Infinity;
  timer = 0;

  box = new CodeBox(() => this.edited());
  file = el('code', {class: 'muted grow key'});
  trouble = el('div', {id: 'trouble'});
  about = el('div');
  outcome = el('div', {class: 'stack tight', role: 'status', id: 'outcome'});
  conflict = el('div', {id: 'conflict'});
  changes = el('div');
  nodes = el('div', {class: 'live'});
  discardButton = el('button', {id: 'discard', onclick: () => this.discard()}, 'Discard');
  publishButton = el('button', {id: 'publish', onclick: () => this.publish()});
  saveButton = el('button', {id: 'save', class: 'primary', onclick: () => this.save('no')}, 'Save');
  editor = el('div', {class: 'stack', hidden: true, onkeydown: event => this.shortcut(event)},
    el('div', {class: 'row'}, el('h1', {}, 'Rules'), this.file, this.discardButton, this.publishButton,
      this.saveButton),
    el('div', {class: 'grid editing'}, this.box.element,
      el('div', {class: 'stack'}, this.conflict, this.outcome, this.changes, this.nodes)));
  element = el('div', {class: 'stack'}, this.trouble, this.about, this.editor);

  constructor() {
    addEventListener('beforeunload', event => this.dirty && event.preventDefault());
  }

  get dirty() { return this.base !== undefined && this.box.text !== this.base.text; }

  /** @param {Overview} overview */
  async refresh({nodes}) {
    fill(this.nodes, nodes && card('Nodes', '', nodeTable(nodes, false)));
    if (!this.saving && performance.now() > this.loadedAt + BETWEEN_LOADS_MS) await this.load();
  }

  async load() {
    const turn = this.turn;
    const rules = await call('rules').catch(Problem.from);
    this.loadedAt = performance.now();
    const failed = rules instanceof Problem;
    fill(this.trouble, failed && notice('warning', 'The rules cannot be loaded:', rules.message));
    if (failed) return;
    if (turn !== this.turn || this.saving) return;
    const changed = rules.version !== (this.newer ?? this.base)?.version;
    if (!this.dirty || rules.text === this.box.text) this.box.text = rules.text;
    if (this.box.text === rules.text || rules.version === this.base?.version) this.base = rules;
    this.newer = this.base === rules ? undefined : rules;
    if (changed) this.edited();
    this.showControls();
  }

  edited() {
    this.turn++;
    this.showControls();
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.check(), QUIET_BEFORE_CHECK_MS);
  }

  async check() {
    if (!this.base) return;
    this.showChanges();
    const turn = this.turn;
    try {
      /** @type {{warnings: string[]}} */
      const {warnings} = await call('rules/check', {version: (this.newer ?? this.base).version}, this.box.text);
      if (turn !== this.turn) return;
      this.say(0, this.dirty && notice('allowed', 'Valid.', 'Nothing changes until you save.'),
        warnings.map(warning => notice('warning', 'Note:', warning)));
    } catch (error) {
      if (turn === this.turn) await this.fail('Not valid.', Problem.from(error));
    }
  }

  /** @param {'no' | 'yes' | 'everywhere'} publish */
  async save(publish) {
    if (!this.base) return;
    clearTimeout(this.timer);
    this.turn++;
    this.saving = true;
    this.showControls();
    try {
      const sent = this.box.text;
      /** @type {RulesReport} */
      const saved = await call('rules', {version: this.base.version, publish}, sent);
      this.base = saved;
      // A secret that was typed is now hidden, and the hidden values may have new numbers.
      if (this.box.text === sent) this.box.text = saved.text;
      this.saving = false;
      this.say(0, publish === 'no' ? notice('allowed', 'Saved.', 'The rules are in force on this node.')
        : notice('allowed', 'Published.', 'The rules are in force here. Other nodes take a moment.'));
    } catch (error) {
      this.saving = false;
      const problem = Problem.from(error);
      await this.fail(problem.status === 0 || problem.status >= 500 ? 'That did not finish.' : 'Not saved.',
        problem);
    }
    this.showChanges();
    this.showControls();
  }

  async publish() {
    const everywhere = el('input', {type: 'checkbox'});
    const sure = await confirmed('Publish to every node?', 'Publish',
      el('p', {}, 'Nodes that run this node’s rules check these policies and routes, apply them and save them. ',
        'Each keeps its own store, alerts and trusted proxies.'),
      el('label', {}, everywhere, 'Also overwrite nodes that run different rules'));
    if (sure) await this.save(everywhere.checked ? 'everywhere' : 'yes');
  }

  async discard() {
    if (await confirmed('Discard your edit?', 'Discard', el('p', {}, 'The text goes back to what the file has.'))) {
      this.rebase();
      this.box.text = this.base?.text ?? '';
      this.edited();
    }
  }

  rebase() {
    this.base = this.newer ?? this.base;
    this.newer = undefined;
    this.edited();
  }

  /** @param {KeyboardEvent} event */
  shortcut(event) {
    if (event.key !== 's' || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    this.saveButton.click();
  }

  /** @param {string} headline @param {Problem} problem */
  async fail(headline, {status, line, message}) {
    const link = line ? [el('a', {href: '#/rules', onclick: () => this.box.goTo(line)}, `Line ${line}`), ': '] : '';
    this.say(line ?? 0, notice('refused', headline, [link, message]));
    if (status === 409) await this.load();
  }

  /** @param {number} line @param {Child[]} notices */
  say(line, ...notices) {
    this.box.mark(line);
    fill(this.outcome);
    fill(this.outcome, notices);
  }

  showControls() {
    if (!this.base) return;
    const {file, read_only: readOnly, unsaved, can_publish: canPublish} = this.base;
    const blocked = this.saving || this.newer !== undefined;
    this.editor.hidden = false;
    this.discardButton.disabled = !this.dirty || this.saving;
    this.saveButton.disabled = blocked || readOnly !== '' || !(this.dirty || unsaved);
    this.saveButton.textContent = canPublish ? 'Save on this node' : 'Save';
    this.publishButton.hidden = !canPublish;
    this.publishButton.disabled = blocked;
    this.publishButton.textContent = this.dirty && !readOnly ? 'Save and publish' : 'Publish';
    fill(this.file, file);
    fill(this.about, readOnly ? notice('warning', 'The rules file is read-only:', [`${readOnly}. `,
      unsaved ? 'These are the published rules, which this node has in memory.'
        : canPublish ? 'You can still publish an edit, which this node then keeps in memory.'
          : 'You can check an edit here, and copy it.'])
      : unsaved && notice('warning', 'Not in the file.', 'These published rules could not be saved. Try again.'));
    fill(this.conflict, this.newer && notice('warning', 'The file has changed since you began.',
      'Your text is still here. Below is what changed in the file: copy over what should stay.',
      el('div', {class: 'row'}, el('button', {onclick: () => this.rebase()}, 'Go on with my text'))));
  }

  showChanges() {
    const lines = diff(this.base?.text ?? '', this.newer?.text ?? this.box.text);
    const [added, removed] = ['+', '-'].map(sign => lines.filter(line => line.sign === sign).length);
    fill(this.changes, added + removed === 0
      ? card('Changes', '', empty('None yet. Edit the text to see them here.'))
      : card(this.newer ? 'Changed in the file' : 'Changes', `${plural(added, 'line')} added, ${removed} removed`,
        diffView(lines)));
  }
}
