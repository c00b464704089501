// A page that is in sight asks every few seconds who it now is, and how many proposals wait. Each answer is a "pulse" event.

/** @typedef {{caller: string, waiting: string, stamp: string}} Pulse */

const intervalMillis = 3000, caller = document.body.dataset.caller;

/** @param {string} selector */
const element = selector => /** @type {HTMLElement} */ (document.querySelector(selector));

/** Returns whether a form that is sent now would be carried out, as the caller that the page was made for. */
export async function check() {
  const response = await fetch('live', {headers: {'X-Fragment': '1'}}).catch(() => null);
  if (response) element('#signed-out').hidden = response.status !== 401;
  const pulse = /** @type {Pulse | null} */ (response?.ok ? await response.json().catch(() => null) : null);
  if (!pulse) return false;
  element('.caller .clip').textContent = pulse.caller;
  element('#other-caller b').textContent = pulse.caller;
  element('#other-caller').hidden = pulse.caller === caller;
  if (pulse.caller !== caller) return false;
  element('#waiting').textContent = pulse.waiting === '0' ? '' : pulse.waiting;
  document.querySelector('[data-waiting]')?.replaceChildren(pulse.waiting);
  document.dispatchEvent(new CustomEvent('pulse', {detail: pulse}));
  return true;
}

async function poll() {
  if (!document.hidden) await check();
  setTimeout(poll, intervalMillis);
}

if (caller) {
  setTimeout(poll, intervalMillis);
  addEventListener('focus', check);
  // The server refuses a form whose page was made for someone else. The one that chooses a caller may come from any.
  document.addEventListener('formdata', event => {
    if (/** @type {Element} */ (event.target).matches('[method=post]:not([action=act])')) event.formData.set('caller', caller);
  });
}
