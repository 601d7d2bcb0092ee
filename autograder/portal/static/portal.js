// Conveniences only: every page works without this file.
"use strict";

// Ask how grading is going, without reloading the page. A portal that restarts is asked again.
async function followProgress(line) {
  for (let round = 0; ; round++) {
    let seconds = 3;
    try {
      const reply = await fetch(line.dataset.progress, { signal: AbortSignal.timeout(20000) });
      if (reply.status >= 400 && reply.status < 500) return location.reload();
      const progress = await reply.json();
      if (progress.graded) return location.reload();
      if (line.textContent.trim() !== progress.text) line.textContent = progress.text;
      seconds = Math.min(0.2 + round / 50 + progress.ahead / 5, 10);
    } catch {
      line.textContent = "The portal is not answering. Your work is saved, and this page keeps trying.";
    }
    await new Promise((resume) => setTimeout(resume, 1000 * seconds));
  }
}

function markByKeys(form) {
  const { score, comment } = form.elements;
  document.querySelector(".keys")?.removeAttribute("hidden");
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    const held = event.ctrlKey || event.metaKey;
    const typing = target.matches("textarea, select, input:not([type=checkbox])");
    if (event.altKey || event.repeat || event.isComposing) return;
    if (key === "Enter") {
      if (target.matches("a, button, summary") || (target === comment && !held)) return;
      form.requestSubmit(form.querySelector("button.main"));
    } else if (key === "Escape") {
      target.blur();
    } else if (held || (typing && (target !== score || !"cnp".includes(key)))) {
      return;
    } else if (key === "c") {
      comment?.focus();
    } else if (key === "0") {
      form.querySelectorAll("[name=items]").forEach((item) => (item.checked = false));
      score.value = "0";
    } else if (/^[1-9np]$/.test(key)) {
      form.querySelector(`[data-key="${key}"]`)?.click();
    } else {
      return;
    }
    event.preventDefault();
  });
}

// Far past the limit, the server hangs up without an explanation.
function limitSize(input) {
  input.addEventListener("change", () => {
    const megabytes = [...input.files].reduce((sum, file) => sum + file.size, 0) / 2 ** 20;
    const limit = input.dataset.maxMb;
    const message = `That is over the limit of ${limit} MB. Clear the notebook's outputs, and choose it again.`;
    input.setCustomValidity(megabytes > limit ? message : "");
  });
}

// A time that is already there is in UTC, so only an empty form gets the browser's zone.
function suggestZone(input) {
  if (!input.value && !input.form.elements[input.dataset.zoneFor].value) {
    input.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
  }
}

document.querySelectorAll("[data-progress]").forEach(followProgress);
document.querySelectorAll("form[data-marking]").forEach(markByKeys);
document.querySelectorAll("[data-max-mb]").forEach(limitSize);
document.querySelectorAll("[data-zone-for]").forEach(suggestZone);
document.querySelector("[aria-invalid], [role=alert]")?.scrollIntoView({ block: "center" });
