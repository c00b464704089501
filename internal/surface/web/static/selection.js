// The inbox's selection. It outlasts pages and decisions, and holds for one tab with its filters.
import {fetchJSON, on} from './app.js';
import {draft, restoreDrafts, setDraft} from './drafts.js';

/** @typedef {{revisions: Record<string, string>, more: boolean}} Matching */

const form = /** @type {HTMLFormElement} */ (document.getElementById('many'));
const all = /** @type {HTMLInputElement | null} */ (document.getElementById('all'));
const name = 'selection ' + /** @type {HTMLElement} */ (document.querySelector('.inbox')).dataset.scope;

/** The revision that was selected, by the proposal's id. @type {Map<string, string>} */
const selected = new Map(JSON.parse(draft(name) || '[]'));

const boxes = () => /** @type {HTMLInputElement[]} */ ([...form.querySelectorAll('.items input')]);
/** @param {HTMLElement} box */
const idOf = box => box.closest('li')?.dataset.id ?? '';
/** @returns {Promise<Matching | null>} */
const matching = () => fetchJSON('inbox/matching' + new URL(form.action).search);

/** @param {string} [remark] */
function show(remark = '') {
  for (const box of boxes()) {
    if (selected.get(idOf(box)) !== box.value) selected.delete(idOf(box)); // it has been revised since
    box.checked = selected.has(idOf(box));
  }
  setDraft(name, selected.size ? JSON.stringify([...selected]) : '');
  if (!all) return;
  const here = boxes().filter(box => box.checked).length, elsewhere = selected.size - here;
  all.checked = here > 0 && here === boxes().length;
  all.indeterminate = selected.size > 0 && !all.checked;
  form.classList.toggle('choosing', selected.size > 0);
  const label = /** @type {HTMLElement} */ (document.getElementById('chosen'));
  label.textContent = selected.size ? `${selected.size} selected${elsewhere ? `, ${elsewhere} on other pages` : ''}${remark}` : form.querySelector('.pager') ? 'Select this page' : 'Select all';
}

/** Shows the selection in a new list, and drops from it what no longer waits. */
export async function syncSelection() {
  show();
  const shown = new Set(boxes().map(idOf)), elsewhere = [...selected.keys()].filter(id => !shown.has(id));
  const now = elsewhere.length ? await matching() : null;
  if (!now || now.more) return;
  elsewhere.filter(id => now.revisions[id] !== selected.get(id)).forEach(id => selected.delete(id));
  show();
}

on('change', '#many [type=checkbox]', element => {
  const box = /** @type {HTMLInputElement} */ (element);
  if (box === all && !box.checked) selected.clear();
  for (const each of box === all ? boxes() : [box]) {
    if (box.checked) selected.set(idOf(each), each.value);
    else selected.delete(idOf(each));
  }
  show();
});

on('click', '#matching', async () => {
  form.ariaBusy = 'true';
  const now = await matching();
  form.ariaBusy = null;
  Object.entries(now?.revisions ?? {}).forEach(([id, revision]) => selected.set(id, revision));
  show(now?.more ? '; more match' : '');
});

// Each goes with the comment that was typed under it.
form.addEventListener('formdata', ({formData}) => {
  for (const [id, revision] of selected) {
    formData.append('proposal', `${id}:${revision}`);
    if (draft('comment.' + id)) formData.set('comment.' + id, draft('comment.' + id));
  }
  setDraft('bulk', 'sent');
});

const outcome = /** @type {HTMLElement | null} */ (document.querySelector('.flash'))?.dataset;
outcome?.tried?.split(' ').forEach(id => selected.delete(id));
outcome?.decided?.split(' ').forEach(id => setDraft('comment.' + id, ''));
if (outcome?.decided && draft('bulk')) setDraft('comment', '');
setDraft('bulk', '');
restoreDrafts(document);
syncSelection();
