// The playground: the gallery, the editor, and the way to the server.

/** @type {[title: string, language: string, command: string, text: string][]} */
const gallery = JSON.parse(document.getElementById("data")?.textContent ?? "");

const element = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const form = /** @type {HTMLFormElement} */ (element("form"));
const editor = /** @type {HTMLTextAreaElement} */ (element("text"));
const frame = /** @type {HTMLIFrameElement} */ (element("report"));
const [language, command] = ["language", "command"].map((id) => /** @type {HTMLSelectElement} */ (element(id)));

/** The number of the last run. The answers to earlier ones come too late. */
let latest = 0;

/** Numbers the lines, and marks the `faulty` one. */
function numberLines(faulty = 0) {
  const numbers = editor.value.split("\n").map((_, n) => `${n + 1}`.padStart(3));
  const mark = document.createElement("mark");
  mark.append(`${numbers[faulty - 1]}✗`);
  const parts = numbers[faulty - 1] ? [numbers.slice(0, faulty - 1).join("\n"), mark, numbers.slice(faulty).join("\n")] : [numbers.join("\n")];
  element("gutter").replaceChildren(...parts);
  editor.scrollTop = faulty ? mark.offsetTop - editor.clientHeight / 2 : editor.scrollTop;
}

/** Offers only the choices that go with the language and the command. */
function adaptControls() {
  const isProgram = ["c", "banal"].includes(language.value);
  command.disabled = !isProgram;
  if (!isProgram) command.value = "infer";
  /** @type {Record<string, boolean>} */
  const applies = { program: isProgram, loops: language.value !== "table", pre: command.value === "pre" };
  for (const own of form.querySelectorAll("[data-for]")) own.toggleAttribute("hidden", !applies[own.getAttribute("data-for") ?? ""]);
}

/** @returns {Promise<{page?: string, error?: string, line?: number}>} */
async function ask() {
  const given = [...new FormData(form)].filter(([name, value]) => value && !form[name].closest("[hidden]"));
  const job = { language: language.value, command: command.value, text: editor.value, options: Object.fromEntries(given) };
  try {
    const response = await fetch("run", { method: "POST", body: JSON.stringify(job) });
    return response.ok ? await response.json() : { error: await response.text() };
  } catch {
    return { error: "The playground does not answer. Is `invaria serve` still running?" };
  }
}

async function run() {
  const [number, start] = [++latest, performance.now()];
  element("progress").textContent = "Running…";
  frame.classList.add("stale");
  const { page, error, line } = await ask();
  if (number !== latest) return;
  element("progress").textContent = `${error ? "Failed after" : "Done in"} ${((performance.now() - start) / 1000).toFixed(1)} s. Ctrl+Enter runs it again.`;
  Object.assign(element("error"), { textContent: error ?? "", hidden: !error });
  editor.ariaInvalid = `${Boolean(error)}`;
  numberLines(line ?? 0);
  if (page) Object.assign(frame, { srcdoc: page, className: "" });
}

const exampleButtons = gallery.map(([title, ...example]) => {
  const [choice, kind] = [document.createElement("button"), document.createElement("small")];
  kind.append([...language.options].find(({ value }) => value === example[0])?.text ?? "");
  choice.append(title, kind);
  choice.onclick = () => {
    form.reset();
    [language.value, command.value, editor.value] = example;
    for (const own of exampleButtons) own.ariaPressed = `${own === choice}`;
    adaptControls();
    numberLines();
    run();
  };
  return choice;
});

element("gallery").append(...exampleButtons);
language.onchange = command.onchange = adaptControls;
editor.oninput = () => numberLines();
editor.onscroll = () => (element("gutter").style.translate = `0 ${-editor.scrollTop}px`);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  run();
});
document.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => key === "Enter" && (ctrlKey || metaKey) && form.requestSubmit());
exampleButtons[0].click();
