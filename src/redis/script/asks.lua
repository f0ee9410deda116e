-- Gives an ask by its number, with its rule. manifest.cpp and script_rule.cpp write them.

local KERNELS = { 'bucket', 'fixed_window', 'sliding_counter', 'warm_up', 'sliding_log', 'slots' }
local asks, rules = {}, {}

return function(number)
  if asks[number] then return asks[number] end
  local most, most_part, span, span_part, _, _, _, argument, priority, cost, ahead, max_delay, life =
    struct.unpack('<ddddddc10HBdddd', ARGV[1], run.asks_from + number * run.ask_size)
  local rule = rules[argument]
  if not rule then
    local text = ARGV[argument]
    local kernel, size, rest = struct.unpack('<Bd', text)
    rule = { kernel = use(KERNELS[kernel + 1]), size = size, text = text, rest = rest, argument = argument }
    rule.kernel.rule(rule, text)
    rules[argument] = rule
  end
  asks[number] = { rule = rule, most = most, most_part = most_part, span = span, span_part = span_part,
                   priority = priority, cost = cost, ahead = ahead, max_delay = max_delay, life = life }
  return asks[number]
end
