// Each choice carries its own line of the table as JSON, so no label is ever parsed here.
const form = document.getElementById("corrections");
const key = `cuefuse corrections ${form.dataset.key}`;
const checked = () => [...form.querySelectorAll("input:checked")];
const marked = () => checked().filter((choice) => !choice.defaultChecked);
const count = () => (form.querySelector("output").textContent = `${marked().length} marked`);

// A browser may forbid storage. The marks then last until the page is closed.
try {
  const kept = JSON.parse(localStorage.getItem(key)) ?? [];
  for (const choice of form.querySelectorAll("input")) {
    if (kept.includes(choice.dataset.lines)) choice.checked = true;
  }
} catch {}
count();

form.addEventListener("change", () => {
  count();
  try {
    localStorage.setItem(key, JSON.stringify(marked().map((choice) => choice.dataset.lines)));
  } catch {}
});

form.querySelector("button").addEventListener("click", () => {
  const lines = [form, ...checked()].map((element) => JSON.parse(element.dataset.lines));
  const link = document.createElement("a");
  // The first character tells spreadsheets that the file is UTF-8.
  const table = new Blob(["\ufeffpath,label\r\n", ...lines], { type: "text/csv" });
  link.href = URL.createObjectURL(table);
  link.download = "corrections.csv";
  link.click();
});
