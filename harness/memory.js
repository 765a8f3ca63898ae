// What a node, and the plugin within it, hold.

import { readFileSync } from 'node:fs';

/** @typedef {import('./broker.js').Broker} Broker */

/** Megabytes of the process: `VmRSS` now, or `VmHWM` at its peak. @param {Broker} broker */
export function residentMegabytes(broker, figure = 'VmRSS') {
  return (
    (Number(new RegExp(`${figure}:\\s+(\\d+)`).exec(readFileSync(`/proc/${broker.pid}/status`, 'utf8'))?.[1]) * 1024) /
    1e6
  );
}

/**
 * The native figure is all that NIFs and drivers have from the VM's allocator, ours included.
 * @param {Broker} broker
 * @returns {Promise<{ native: number, heaps: number, processes: number, rows: number }>}
 */
export async function pluginMemory(broker) {
  const answer = await broker.eval(`
    Children = [Pid || {_, Pid, _, _} <- supervisor:which_children(rabbit_json_sup)],
    [erlang:garbage_collect(Pid) || Pid <- processes()],
    Sum = fun Sum({driver_alloc, [Size]}) when element(1, Size) =:= size -> element(2, Size);
              Sum(Tuple) when is_tuple(Tuple) -> Sum(tuple_to_list(Tuple));
              Sum(List) when is_list(List) -> lists:sum(lists:map(Sum, List));
              Sum(_) -> 0
          end,
    {Sum([erlang:system_info({allocator_sizes, Allocator}) || Allocator <- erlang:system_info(alloc_util_allocators)]),
     lists:sum([Bytes || Pid <- Children, {memory, Bytes} <- [process_info(Pid, memory)]]),
     length(Children),
     lists:sum([ets:info(Table, size) || Table <- [rabbit_json_handles, rabbit_json_faults, rabbit_json_custom, rabbit_json_suspects]])}`);
  const [native, heaps, processes, rows] = answer.slice(1, -1).split(',').map(Number);
  return { native, heaps, processes, rows };
}
