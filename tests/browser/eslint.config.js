import js from "@eslint/js";

export default [
  js.configs.recommended,
  {
    rules: {
      // The type check knows the names that the scripts of a page share.
      "no-undef": "off",
      "no-restricted-properties": ["error", ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property }))],
    },
  },
  { files: ["crates/**/*.js"], languageOptions: { sourceType: "script" } },
];
