// The viewport of the tree, and the gestures that move it. Zooming out compresses the x axis only, because
// a search tree is much wider than it is tall.

const LEVEL_HEIGHT = { minimum: 54, maximum: 110 };
const ZOOM = { minReadable: 0.7, preferred: 0.9, maxAutomatic: 1.3, maximum: 2.5 };
const DRAG_THRESHOLD_PIXELS = 5;

class Camera {
  /** Null while the zoom is automatic. */
  userZoom = null;
  fitsTree = false;
  left = 0;
  top = 0;

  /** The viewport is in pixels, and the tree in node widths and levels. `unit` scales with the font size. */
  setViewport({ width, height, gutter, unit, nodeWidth, treeWidth, treeHeight }) {
    Object.assign(this, { width, height, gutter, unit, nodeWidth, treeWidth, treeHeight });
    const widthZoom = (width - gutter) / ((treeWidth + 1.4) * nodeWidth * unit);
    const heightZoom = height / ((treeHeight + 1.1) * LEVEL_HEIGHT.minimum * unit);
    this.fitZoom = Math.min(widthZoom, heightZoom, ZOOM.maxAutomatic);
    const isFitted = this.fitsTree || this.fitZoom >= ZOOM.minReadable;
    this.setZoom(
      this.userZoom ?? (isFitted ? this.fitZoom : clamp(widthZoom, ZOOM.minReadable, ZOOM.preferred)),
    );
  }

  setZoom(zoom) {
    this.zoom = zoom;
    this.scale = zoom * this.unit;
    this.slotWidth = this.nodeWidth * this.scale;
    const fillHeight = (this.height - 58 * Math.max(this.scale, 0.5)) / Math.max(this.treeHeight, 1);
    this.levelHeight = clamp(fillHeight, LEVEL_HEIGHT.minimum * this.scale, LEVEL_HEIGHT.maximum * this.unit);
  }

  getX(position) {
    return this.left + position * this.slotWidth;
  }
  getY(depth) {
    return this.top + depth * this.levelHeight;
  }

  /** Scrolls by the least amount that shows the point and the level below it. A tree that fits is centered. */
  scrollTo(position, depth) {
    const [treePixels, availableWidth] = [this.treeWidth * this.slotWidth, this.width - this.gutter];
    const margin = Math.max(0.7 * this.slotWidth, 4);
    const [x, y] = [this.getX(position), this.getY(depth)];
    this.left += clamp(x, this.gutter + availableWidth * 0.3, this.width - availableWidth * 0.3) - x;
    this.top += clamp(y, this.height * 0.5, this.height * 0.7) - y;
    this.left =
      treePixels + 2 * margin <= availableWidth + 1
        ? this.gutter + (availableWidth - treePixels) / 2
        : clamp(this.left, this.width - margin - treePixels, this.gutter + margin);
    const topMargin = 22 * Math.max(this.scale, 0.5);
    const minTop = this.height - 1.6 * topMargin - this.treeHeight * this.levelHeight;
    this.top = Math.min(topMargin, Math.max(this.top, minTop));
  }

  /** Keeps at least 60 pixels of the tree in view. */
  pan(deltaX, deltaY) {
    this.left = clamp(
      this.left + deltaX,
      60 + this.gutter - this.treeWidth * this.slotWidth,
      this.width - 60,
    );
    this.top = clamp(this.top + deltaY, 10 - this.treeHeight * this.levelHeight, this.height - 60);
  }

  zoomBy(factor, x, y) {
    const [position, depth] = [(x - this.left) / this.slotWidth, (y - this.top) / this.levelHeight];
    this.userZoom = clamp(this.zoom * factor, Math.min(this.fitZoom, 0.3), ZOOM.maximum);
    this.fitsTree = false;
    this.setZoom(this.userZoom);
    this.pan(x - this.getX(position), y - this.getY(depth));
  }

  toggleFit() {
    this.userZoom = null;
    this.fitsTree = !this.fitsTree;
  }
}

function addGestureListeners(element, { onPan, onZoom, onTap }) {
  const pointers = new Map();
  let pressedTarget = null;
  let dragDistance = 0;

  function getPoint(event) {
    const box = element.getBoundingClientRect();
    return { x: event.clientX - box.left, y: event.clientY - box.top };
  }
  const measureDistance = (first, second) => Math.hypot(first.x - second.x, first.y - second.y);

  element.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    pointers.set(event.pointerId, getPoint(event));
    [pressedTarget, dragDistance] = [pointers.size === 1 ? event.target : null, 0];
    element.setPointerCapture(event.pointerId);
  });

  element.addEventListener("pointermove", (event) => {
    const [previous, point] = [pointers.get(event.pointerId), getPoint(event)];
    if (!previous) return;
    const other = [...pointers.values()].find((candidate) => candidate !== previous);
    pointers.set(event.pointerId, point);
    dragDistance += measureDistance(previous, point);
    if (other)
      onZoom(measureDistance(point, other) / (measureDistance(previous, other) || 1), other.x, other.y);
    else if (dragDistance > DRAG_THRESHOLD_PIXELS) onPan(point.x - previous.x, point.y - previous.y);
  });

  for (const type of ["pointerup", "pointercancel"])
    element.addEventListener(type, (event) => pointers.delete(event.pointerId));

  // Pointer capture retargets the click to `element`, so the target comes from "pointerdown".
  element.addEventListener("click", (event) => {
    if (pressedTarget && dragDistance <= DRAG_THRESHOLD_PIXELS && event.detail <= 1) onTap(pressedTarget);
  });

  const onWheel = (event) => {
    const isHorizontal = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    const isPageScrollable = window !== window.top || document.documentElement.scrollHeight > innerHeight;
    if (isPageScrollable && !isHorizontal && !event.ctrlKey) return;
    event.preventDefault();
    const { x, y } = getPoint(event);
    if (isHorizontal) onPan(-event.deltaX, 0);
    else onZoom(Math.exp(-clamp(event.deltaY, -40, 40) / 160), x, y);
  };
  element.addEventListener("wheel", onWheel, { passive: false });
}
