// The import form is sent without leaving the page, since no page can give back the file that was chosen.
import {request} from './app.js';

const form = /** @type {HTMLFormElement} */ (document.getElementById('import'));
const outcome = /** @type {HTMLElement} */ (document.getElementById('outcome'));

const unsent = '<div class="notice bad" role="alert"><p>The server cannot be reached, or the file has changed. If it has, choose it again.</p></div>';

form.addEventListener('submit', async event => {
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = 'true';
  outcome.replaceChildren();
  try {
    const response = await request(form.action, {method: 'POST', body: new FormData(form, event.submitter)});
    if (response.redirected) return location.assign(response.url);
    outcome.innerHTML = response.headers.get('Content-Type')?.startsWith('text/html') ? await response.text() : unsent;
  } catch {
    outcome.innerHTML = unsent;
  }
  form.ariaBusy = null;
  scrollTo(0, 0);
});
addEventListener('pageshow', () => { form.ariaBusy = null; });
