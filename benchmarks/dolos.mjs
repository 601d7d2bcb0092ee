// Dolos's score for each pair of .py files in a folder. Run it where @dodona/dolos-lib is installed.
import { readdirSync } from "node:fs";
import { CustomTreeSitterLanguage, Dolos } from "@dodona/dolos-lib";

const [folder, handout] = process.argv.slice(-2);
const dolos = new Dolos({ language: "python" });
// The same grammar as in @dodona/dolos-parsers, which would have to be compiled.
const python = new CustomTreeSitterLanguage("python", [".py"], "tree-sitter-python");
dolos.languagePicker.byName.set("python", python);
const report = await dolos.analyzePaths(readdirSync(folder).map((f) => `${folder}/${f}`), handout);
const number = (file) => Number(file.path.match(/(\d+)\.py$/)[1]);
const pairs = report.allPairs().map((p) => [number(p.leftFile), number(p.rightFile), p.similarity]);
console.log(JSON.stringify(pairs));
