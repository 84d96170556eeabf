/* Usage: node read_snapshot.js FILE.heapsnapshot OUT.json [ID]...
 * Writes every node as memlab sees it, with the retained size that memlab works out. For the nodes
 * with the given ids it is worked out from the definition instead, over memlab's nodes and edges. */
import { writeFileSync } from 'node:fs';
import memlab from '@memlab/heap-analysis';

const [snapshot, output, ...disputed] = process.argv.slice(2);
const heap = await memlab.getFullHeapFromFile(snapshot);
/** @type {object[]} */
const nodes = [];

/**
 * The bytes that the root no longer reaches without one node.
 * @param {number} removed
 */
function bytesLostWithout(removed) {
  const seen = new Set([0, removed]);
  const pending = [0];
  for (let index; (index = pending.pop()) !== undefined;) {
    for (const { toNode } of heap.nodes.get(index)?.references ?? []) {
      if (!seen.has(toNode.nodeIndex)) pending.push(toNode.nodeIndex);
      seen.add(toNode.nodeIndex);
    }
  }
  let bytes = 0;
  heap.nodes.forEach((node, index) => {
    if (index === removed || !seen.has(index)) bytes += node.self_size;
  });
  return bytes;
}

heap.nodes.forEach((node) => {
  nodes.push({
    id: node.id,
    name: node.name,
    type: node.type,
    bytes: node.self_size,
    retained_bytes: disputed.includes(String(node.id))
      ? bytesLostWithout(node.nodeIndex) : node.retainedSize,
  });
});
writeFileSync(output, JSON.stringify({ nodes }));
