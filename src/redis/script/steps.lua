-- Reads the steps of a call and runs them. Each takes the text and where its fields begin, and gives its result
-- and where they end. A result starts with DONE, or is SPOILED if a key holds something that cannot be read.

local unpack_at = struct.unpack
local KERNELS = { [0] = 'bucket', 'fixed_window', 'sliding_counter', 'warm_up', 'sliding_log', 'slots' }
local KINDS = { [0] = 'decide', 'take', 'finish', 'renew', 'read', 'remember', 'reset', 'pause', 'withdraw', 'tell',
                'report' }

local rules, asks = {}, {}

local function rule_at(argument)
  local text = ARGV[argument]
  local kernel, size, rest = unpack_at('<Bd', text)
  local rule = { kernel = use(KERNELS[kernel]), size = size, text = text, rest = rest, argument = argument }
  rule.kernel.rule(rule, text)
  rules[argument] = rule
  return rule
end

function run.ask(index)
  if asks[index] then return asks[index] end
  local most, most_part, span, span_part, _, _, _, argument, priority, cost, ahead, max_delay, life =
    unpack_at('<ddddddc10HBdddd', ARGV[1], run.asks_from + index * run.ask_size)
  asks[index] = { most = most, most_part = most_part, span = span, span_part = span_part, priority = priority,
                  cost = cost, ahead = ahead, max_delay = max_delay, life = life,
                  rule = rules[argument] or rule_at(argument) }
  return asks[index]
end

run.DONE, run.SPOILED = '\0', '\1'
run.node, run.channel_stem = ARGV[3]:sub(1, 16), ARGV[3]:sub(17)

local steps = { decide_plainly = function(...) return use('deciding').plainly(...) end }

function steps.run(text)
  local results, count, at, only_finishing = {}, 0, 1, next(run.ttls) == nil and next(asks) == nil
  while at <= #text do
    local kind = KINDS[text:byte(at)]
    local step = use((kind == 'decide' or kind == 'take') and 'deciding' or 'upkeep')[kind]
    count, only_finishing = count + 1, only_finishing and kind == 'finish'
    results[count], at = step(text, at + 1)
  end
  run.only_finishing = only_finishing
  return table.concat(results)
end

return steps
