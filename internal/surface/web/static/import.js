// An import's form is sent without leaving the page, since no page can give back the file that was chosen.
import {request} from './app.js';

const form = /** @type {HTMLFormElement} */ (document.getElementById('import'));
const outcome = /** @type {HTMLElement} */ (document.getElementById('outcome'));

const unsent = '<div class="notice bad" role="alert"><p>The server cannot be reached, or the file has changed. If it has, choose it again.</p></div>';

/** Says that a field has changed while the form was on its way. */
let changed = false;

/** @param {HTMLElement | null} submitter */
async function send(submitter) {
  if (form.ariaBusy) return;
  form.ariaBusy = 'true';
  changed = false;
  const body = new FormData(form, submitter);
  if (!form.contains(outcome)) outcome.replaceChildren();
  let html = unsent;
  try {
    const response = await request(form.action, {method: 'POST', body});
    if (response.redirected) return location.assign(response.url);
    if (response.headers.get('Content-Type')?.startsWith('text/html')) html = await response.text();
  } catch {
    // the notice says so
  }
  form.ariaBusy = null;
  if (changed) return send(null);
  if (html === unsent) return outcome.insertAdjacentHTML('afterbegin', html); // above the choices, which stay
  const fields = () => [...outcome.querySelectorAll('select, input')], focused = fields().findIndex(field => field === document.activeElement);
  outcome.innerHTML = html;
  const field = fields()[focused];
  if (field instanceof HTMLElement) field.focus();
  else outcome.scrollIntoView({block: 'nearest'});
}

form.addEventListener('submit', event => {
  event.preventDefault();
  send(event.submitter);
});

// A file of rows is previewed anew with each choice about it. Those about its columns go with the file.
if (form.contains(outcome)) form.addEventListener('change', event => {
  const name = /** @type {HTMLInputElement} */ (event.target).name;
  if (name === 'reason') return;
  if (name === 'file') outcome.replaceChildren();
  changed = true;
  if (form.checkValidity()) send(null);
});
addEventListener('pageshow', () => { form.ariaBusy = null; });
