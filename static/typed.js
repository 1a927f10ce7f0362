// What a person has typed into forms, in a shape that outlives the fields.

// Never a token, nor a pasted log, which may hold one.
const FIELDS = "form:not([enctype]) :is(textarea, input:not([type]))";

const keyOf = (field) => `${field.form.getAttribute("action")} ${field.name}`;

// A reason that the server put back after a refusal counts too.
export function typedInto(root) {
  const typed = [...root.querySelectorAll(FIELDS)].filter((field) =>
    field.matches("textarea") ? field.value : field.value !== field.defaultValue,
  );
  return typed.map((field) => ({ key: keyOf(field), text: field.value }));
}

// Returns the texts whose field is gone.
export function refill(root, typed) {
  const fields = new Map([...root.querySelectorAll(FIELDS)].map((field) => [keyOf(field), field]));
  for (const { key, text } of typed.filter(({ key }) => fields.has(key))) {
    fields.get(key).value = text;
    fields.get(key).closest("details")?.setAttribute("open", "");
  }
  return typed.filter(({ key }) => !fields.has(key)).map(({ text }) => text);
}
