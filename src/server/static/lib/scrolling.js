// A pane that follows what is added to it.

import { useLayoutEffect, useRef, useState } from "../vendor/preact.min.js";

const NEAR_PX = 24;

/** Keeps `pane` at its end while its one child grows, until the reader scrolls back. */
export function useFollowing(initially) {
  const pane = useRef();
  const follows = useRef(initially);
  const [following, show] = useState(initially);

  function toEnd() {
    pane.current.scrollTop = pane.current.scrollHeight;
    show((follows.current = true));
  }

  useLayoutEffect(() => {
    const node = pane.current;
    let top = 0;
    // The content may have grown since we scrolled, so only a move upwards ends the following.
    function onScroll() {
      const atEnd = node.scrollHeight - node.scrollTop - node.clientHeight < NEAR_PX;
      if (atEnd || node.scrollTop < top) show((follows.current = atEnd));
      top = node.scrollTop;
    }
    const growth = new ResizeObserver(() => {
      if (node.scrollTop < top) onScroll();
      if (follows.current) node.scrollTop = node.scrollHeight;
      top = node.scrollTop;
    });
    node.addEventListener("scroll", onScroll);
    for (const each of [node, node.firstElementChild]) growth.observe(each);
    return () => growth.disconnect();
  }, []);

  return { pane, following, toEnd };
}
