// Each choice carries its own line of the table as JSON, so no label is ever parsed here.
const form = document.getElementById("corrections");
const marked = () => [...form.querySelectorAll("input:checked")];

form.addEventListener("change", () => {
  const count = marked().filter((choice) => !choice.defaultChecked).length;
  form.querySelector("output").textContent = `${count} marked`;
});

form.querySelector("button").addEventListener("click", () => {
  const lines = [form, ...marked()].map((element) => JSON.parse(element.dataset.lines));
  const link = document.createElement("a");
  // The first character tells spreadsheets that the file is UTF-8.
  const table = new Blob(["\ufeffpath,label\r\n", ...lines], { type: "text/csv" });
  link.href = URL.createObjectURL(table);
  link.download = "corrections.csv";
  link.click();
});
