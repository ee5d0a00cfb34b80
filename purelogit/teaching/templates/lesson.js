// The lesson's controls. Python has drawn every frame, so this script only shows and hides layers:
// one with data-at="k" is visible in frame k, and one with data-from="k" from frame k onward.

const FRAME_INTERVAL_MS = 250;
const FRAME_OFFSET_BY_KEY = { ArrowLeft: -1, ArrowRight: 1 };
// These have their own use for the arrow keys: scrolling a table, and selecting a radio button.
const ARROW_KEY_WIDGETS = ".scroll, [type=radio]";

function createStepper(root) {
  const slider = root.querySelector("input");
  const button = root.querySelector("button");
  const layers = root.querySelectorAll("[data-at], [data-from]");
  const lastFrame = Number(slider.max);
  let timer = null;
  let frameBeforePrint = null;

  function showFrame(requestedFrame) {
    slider.value = requestedFrame;
    const frame = slider.valueAsNumber; // the slider has clamped it to its range
    for (const layer of layers) {
      const { at, from } = layer.dataset;
      const isVisible = at === undefined ? Number(from) <= frame : Number(at) === frame;
      layer.classList.toggle("off", !isVisible);
    }
    slider.setAttribute("aria-valuetext", root.querySelector("output > :not(.off)").textContent);
  }

  function pause() {
    clearInterval(timer);
    timer = null;
    button.textContent = "Play";
  }

  function play() {
    if (slider.valueAsNumber === lastFrame) showFrame(0);
    button.textContent = "Pause";
    timer = setInterval(() => {
      showFrame(slider.valueAsNumber + 1);
      if (slider.valueAsNumber === lastFrame) pause();
    }, FRAME_INTERVAL_MS);
  }

  function moveBy(frameOffset) {
    pause();
    showFrame(slider.valueAsNumber + frameOffset);
  }

  function showPrintFrame() {
    frameBeforePrint ??= slider.valueAsNumber; // a print preview can fire beforeprint again
    moveBy(lastFrame);
  }

  function restoreFrameAfterPrint() {
    showFrame(frameBeforePrint ?? slider.valueAsNumber);
    frameBeforePrint = null;
  }

  button.addEventListener("click", () => (timer === null ? play() : pause()));
  slider.addEventListener("input", () => moveBy(0));
  // After Back, the browser may have restored the slider's value but not the layers.
  addEventListener("pageshow", () => moveBy(0));
  addEventListener("beforeprint", showPrintFrame);
  addEventListener("afterprint", restoreFrameAfterPrint);
  slider.classList.remove("off");
  button.classList.remove("off");
  showFrame(0);
  return { root, moveBy };
}

function measureVisibleHeight({ root }) {
  const box = root.getBoundingClientRect();
  return Math.min(box.bottom, innerHeight) - Math.max(box.top, 0);
}

// Returns the visible stepper that contains the focused element, or else the most visible one.
function findActiveStepper(focusedElement) {
  const visible = steppers.filter((stepper) => measureVisibleHeight(stepper) > 0);
  visible.sort((a, b) => measureVisibleHeight(b) - measureVisibleHeight(a));
  return visible.find(({ root }) => root.contains(focusedElement)) ?? visible[0];
}

function handleKeyDown(event) {
  const frameOffset = FRAME_OFFSET_BY_KEY[event.key];
  const hasModifier = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  if (!frameOffset || hasModifier || event.target.matches(ARROW_KEY_WIDGETS)) return;
  const stepper = findActiveStepper(event.target);
  if (!stepper) return;
  event.preventDefault();
  stepper.moveBy(frameOffset);
}

const steppers = Array.from(document.querySelectorAll(".stepper"), createStepper);
document.addEventListener("keydown", handleKeyDown);
