// Picked filters are written into the box that takes typed ones, so the address holds them all.
{
  const field = byId("pick-field");
  const value = byId("pick-value");
  const form = field.form;
  const box = form.elements.where;
  const conditions = () => box.value.split(";").map((part) => part.trim()).filter(Boolean);
  const apply = (kept) => {
    box.value = kept.join("; ");
    form.requestSubmit();
  };
  const add = () => {
    if (!field.value) return field.focus();
    if (!value.value.trim()) return value.focus();
    return apply([...conditions(), field.value + byId("pick-comparison").value + value.value.trim()]);
  };
  field.addEventListener("input", () => {
    const isNumeric = field.selectedOptions[0].dataset.numeric === "1";
    byId("pick-comparison").value = isNumeric ? ">" : "=";
    value.value = isNumeric ? "0" : "";
    value.setAttribute("list", `values-${field.value}`);
  });
  byId("pick-add").addEventListener("click", add);
  value.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    add();
  });
  for (const condition of conditions()) {
    const chip = Object.assign(make("button", "button", `${condition} ×`), { type: "button" });
    chip.setAttribute("aria-label", `Remove the filter ${condition}`);
    chip.addEventListener("click", () => apply(conditions().filter((other) => other !== condition)));
    byId("picked").append(chip);
  }
  // Back brings a page as it was left, with the next search already in its boxes.
  addEventListener("pageshow", (event) => { if (event.persisted) form.reset(); });
}
