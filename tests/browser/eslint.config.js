import css from "@eslint/css";
import js from "@eslint/js";
import html from "@html-eslint/eslint-plugin";

export default [
  {
    files: ["**/*.js"],
    rules: {
      ...js.configs.recommended.rules,
      // The type check knows the names that the scripts of a page share.
      "no-undef": "off",
      "no-restricted-properties": ["error", ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property }))],
    },
  },
  { files: ["crates/**/*.js"], languageOptions: { sourceType: "script" } },
  {
    files: ["**/*.css"],
    plugins: { css },
    language: "css/css",
    rules: {
      ...css.configs.recommended.rules,
      "css/use-baseline": "off",
      "css/no-important": "off",
      // The colours are variables of theme.css.
      "css/no-invalid-properties": ["error", { allowUnknownVariables: true }],
    },
  },
  {
    files: ["**/*.html"],
    plugins: { html },
    language: "html/html",
    rules: Object.fromEntries(
      ["no-duplicate-attrs", "no-duplicate-id", "no-obsolete-tags", "require-closing-tags", "require-frame-title", "require-lang"].map((rule) => [`html/${rule}`, "error"]),
    ),
  },
];
