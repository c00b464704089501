// What is typed into a field with data-draft is kept for the tab, under that name, until it has been sent.

const prefix = `ontogate.draft ${new URL(document.baseURI).pathname} `;

/** @param {string} name */
export const draft = name => sessionStorage.getItem(prefix + name) ?? '';

/**
 * @param {string} name
 * @param {string} text is empty to discard the draft
 */
export function setDraft(name, text) {
  if (text) sessionStorage.setItem(prefix + name, text);
  else sessionStorage.removeItem(prefix + name);
}

/** @param {HTMLInputElement} field */
export const saveDraft = field => setDraft(field.dataset.draft ?? '', field.value);

/** @param {ParentNode} root */
export function restoreDrafts(root) {
  for (const field of /** @type {NodeListOf<HTMLInputElement>} */ (root.querySelectorAll('[data-draft]'))) {
    field.value = draft(field.dataset.draft ?? '');
  }
}
restoreDrafts(document);

document.addEventListener('input', event => {
  const field = /** @type {HTMLInputElement} */ (event.target);
  if (field.matches('[data-draft]')) saveDraft(field);
});

// The next person at this tab is to find nothing.
document.addEventListener('submit', event => {
  if (/** @type {Element} */ (event.target).matches('[action="/signout"]')) sessionStorage.clear();
});
