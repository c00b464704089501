// Editing the statements of a proposal. Nothing that leaves them unsaved happens without a question.
import {on, unreachable} from './app.js';
import {check} from './live.js';

const fields = () => /** @type {HTMLInputElement[]} */ ([...document.querySelectorAll('#edit .edits, #edit .drop input')]);

/** @param {HTMLInputElement} field */
const changed = field => field.type === 'checkbox' ? field.checked : field.value !== field.dataset.was;

export const hasEdits = () => fields().some(changed);

function showEdits() {
  document.getElementById('edit')?.classList.add('editing');
  fields().forEach(field => field.classList.toggle('changed', changed(field)));
}
if (document.querySelector('.editing')) showEdits();

// The form's own defaults may be those of an edit that was refused.
function discard() {
  for (const field of fields()) {
    if (field.type === 'checkbox') field.checked = false;
    else field.value = field.dataset.was ?? '';
  }
  showEdits();
  document.getElementById('edit')?.classList.remove('editing');
}

/** Returns whether there are no edits, if need be because the reviewer has agreed to discard them. */
export function mayLeave() {
  if (hasEdits() && confirm('Your edits to this proposal are not saved. Discard them and go on?')) discard();
  return !hasEdits();
}

/** @param {Event} event */
function guard(event) {
  if (mayLeave()) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

let saving = false;

on('click', 'a[href]:not([target], .skip)', (_, event) => {
  const {ctrlKey, metaKey, shiftKey} = /** @type {MouseEvent} */ (event);
  if (!ctrlKey && !metaKey && !shiftKey) guard(event);
});
on('submit', 'form:not(#edit)', (_, event) => guard(event));
addEventListener('beforeunload', event => {
  if (hasEdits() && !saving) event.preventDefault();
});
addEventListener('pageshow', () => { saving = false; });

// The edits are only in this page, so it is not left for a sign-in form or a browser's error.
on('submit', '#edit', async (form, event) => {
  if (saving) return;
  event.preventDefault();
  const reachable = await check();
  if (saving) return;
  saving = reachable;
  if (reachable) setTimeout(() => /** @type {HTMLFormElement} */ (form).requestSubmit(/** @type {SubmitEvent} */ (event).submitter));
  else if (!document.querySelector('.banners .banner:not([hidden])')) form.insertAdjacentHTML('beforebegin', unreachable);
});

on('input', '#edit', showEdits);

on('click', '#start-edit', () => {
  showEdits();
  /** @type {HTMLElement | null} */ (document.querySelector('#edit textarea'))?.focus();
});

on('reset', '#edit', (_, event) => {
  event.preventDefault();
  discard();
});
