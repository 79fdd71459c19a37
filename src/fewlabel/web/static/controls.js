// All that differs between giving an item one label and giving it several.

import { choicePad } from "./choices.js";
import { askForClass } from "./picker.js";
import { takesSeveral } from "./session.js";
import { askForLabels, togglePad } from "./toggles.js";

const ONE = {
  pad: choicePad,
  ask: askForClass,
  guess: (card) => card.suggestions[0]?.[0],
  answerNoun: "label",
  questions: { tile: "What is the right label?", grid: "Which class is this?" },
  notes: { goal: "", shares: "", map: "" },
  grid: {
    fewestClasses: 2,
    tooEarly: "Label items of at least two classes first.",
    others: [],
    label: (card, name) => name,
    showsGuess: false,
    hint: "Choose any item that is wrong to correct it. Then confirm them all.",
  },
};

const SEVERAL = {
  pad: togglePad,
  ask: askForLabels,
  guess: (card) => card.chosen,
  answerNoun: "answer",
  questions: { tile: "Which labels apply?", grid: "Which labels apply?" },
  notes: {
    goal: " A row is right when its whole set of labels is.",
    shares: " An item may have several labels or none, so the shares need not add up to 100%.",
    map: " An item with several labels has the colour of its rarest.",
  },
  grid: {
    fewestClasses: 1,
    tooEarly: "Label some items first.",
    others: ["(none)"],
    label: (card) => card.chosen,
    showsGuess: true,
    hint: "Each item gets exactly the labels under it, and no others. Choose any that has a wrong label or lacks one. Then confirm them all.",
  },
};

export const control = () => (takesSeveral() ? SEVERAL : ONE);
