"use strict";
const byId = (id) => document.getElementById(id);

// Children are appended as nodes or as text, never as markup.
function make(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

function clock(seconds) {
  const twoDigits = (count) => String(Math.floor(count % 60)).padStart(2, "0");
  if (seconds >= 3600) return `${Math.floor(seconds / 3600)}:${twoDigits(seconds / 60)}:${twoDigits(seconds)}`;
  return `${Math.floor(seconds / 60)}:${twoDigits(seconds)}`;
}

// The sound is MP3 as base64, or the path of a served file.
function load(player, sound) {
  URL.revokeObjectURL(player.src);
  const bytes = () => Uint8Array.from(atob(sound), (character) => character.charCodeAt(0));
  player.src = sound.startsWith("/conversations/") ? sound : URL.createObjectURL(new Blob([bytes()], { type: "audio/mpeg" }));
}

// A pause before the sound has loaded rejects the promise, which is no fault.
const resume = (player) => player.play().catch((error) => { if (error.name !== "AbortError") throw error; });
