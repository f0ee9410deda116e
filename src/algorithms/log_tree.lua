-- A sliding window's entries, in a Redis hash. Running totals as in ring.hpp would make a refund rewrite every
-- later entry, so here they are the leaves of a tree of sums, and everything takes logarithmic time.
--
-- Entries are numbered from 0, and those from `first` to before `next` count. A node is a flat list of up to 32
-- pairs of a time and a weight. At level 0 these are entries; above, each is a full child's oldest time and total.
-- The newest leaf is open: it is kept with the key's head, and nothing above it includes it.

local floor = math.floor
local FAN = 32
local SWEPT_AT_ONCE = 16

local tree = {}

local function open_leaf(log)
  return floor((log.next - 1) / FAN)
end

local function id_of(level, number)
  return 16 * number + level
end

local function field_of(id)
  return struct.pack('<I7', id)
end

local function decode(text, at, count)
  local node = { struct.unpack('<' .. ('dd'):rep(count), text, at) }
  local rest = node[2 * count + 1]
  node[2 * count + 1] = nil
  return node, rest
end

local function encode(node, from)
  return struct.pack('<' .. ('d'):rep(#node - from + 1), unpack(node, from))
end

local function node_at(log, level, number)
  if level == 0 and number == open_leaf(log) then return log.leaf end
  local id = id_of(level, number)
  log.nodes = log.nodes or {}
  if not log.nodes[id] then
    local text = redis.call('HGET', log.key, field_of(id)) or ''
    log.nodes[id] = decode(text, 1, #text / 16)
  end
  return log.nodes[id]
end

-- Stores a node that has changed, and corrects the totals above it.
local function store(log, level, number, node)
  local open = floor(open_leaf(log) / FAN ^ level)
  if level == 0 and number == open then return end
  log.nodes, log.changed = log.nodes or {}, log.changed or {}
  log.nodes[id_of(level, number)], log.changed[id_of(level, number)] = node, node
  if number == open then return end
  local total = 0
  for at = 2, 2 * FAN, 2 do
    total = total + node[at]
  end
  local parent, at = node_at(log, level + 1, floor(number / FAN)), number % FAN * 2
  parent[at + 1], parent[at + 2] = node[1], total
  store(log, level + 1, floor(number / FAN), parent)
end

function tree.create(log)
  log.first, log.next, log.swept, log.leaf = 0, 0, 0, {}
end

function tree.load(log, text, at)
  log.first, log.next, log.swept, at = struct.unpack('<I6I6I6', text, at)
  log.leaf, at = decode(text, at, log.next == 0 and 0 or (log.next - 1) % FAN + 1)
  return log.first <= log.next and at
end

-- Deletes some of the nodes that no longer count, each parent with its last child.
local function sweep(log, writes)
  local fields, last = {}, math.min(floor((log.first - 1) / FAN), log.swept + SWEPT_AT_ONCE)
  for leaf = log.swept, last - 1 do
    local level, number = 0, leaf
    fields[#fields + 1] = field_of(id_of(level, number))
    while number % FAN == FAN - 1 do
      level, number = level + 1, floor(number / FAN)
      fields[#fields + 1] = field_of(id_of(level, number))
    end
  end
  log.swept = last
  writes[#writes + 1] = { 'HDEL', log.key, unpack(fields) }
end

-- Gives the tree's part of the head, and adds to `later` any deletions.
function tree.save(log, later)
  if log.first > (log.swept + 1) * FAN then sweep(log, later) end
  -- A log that fits one leaf is numbered afresh, so that it never needs another.
  local gone = log.next <= FAN and log.first or 0
  return struct.pack('<I6I6I6', log.first - gone, log.next - gone, log.swept) .. encode(log.leaf, 2 * gone + 1)
end

function tree.write(log, head_field, head)
  if not log.changed then return redis.call('HSET', log.key, head_field, head) end
  local words = { head_field, head }
  for id, node in pairs(log.changed) do
    words[#words + 1] = field_of(id)
    words[#words + 1] = encode(node, 1)
  end
  redis.call('HSET', log.key, unpack(words))
end

-- Walks back from the newest entry to one that is no later than `cutoff`, or that takes the total past `room`.
-- Gives its number, which is `first` - 1 if there is none, and the total after it.
function tree.search(log, cutoff, room)
  local first, total = log.first, 0
  local level, width, child = 0, 1, log.next - 1
  while (child + 1) * width > first do
    local number = floor(child / FAN)
    local node, at = node_at(log, level, number), child % FAN * 2
    while at >= 0 and child * width >= first and node[at + 1] > cutoff and total + node[at + 2] <= room do
      total, child, at = total + node[at + 2], child - 1, at - 2
    end
    if at < 0 then
      level, width, child = level + 1, width * FAN, number - 1
    elseif level > 0 then
      level, width, child = level - 1, width / FAN, child * FAN + FAN - 1
    else
      return child, total
    end
  end
  return first - 1, total
end

function tree.entry(log, index)
  local leaf, at = node_at(log, 0, floor(index / FAN)), index % FAN * 2
  return leaf[at + 1], leaf[at + 2]
end

function tree.set(log, index, time, weight)
  local leaf, at = node_at(log, 0, floor(index / FAN)), index % FAN * 2
  leaf[at + 1], leaf[at + 2] = time, weight
  if leaf ~= log.leaf then store(log, 0, floor(index / FAN), leaf) end
end

function tree.append(log, time, weight)
  local leaf = log.leaf
  log.next = log.next + 1
  if #leaf < 2 * FAN then
    leaf[#leaf + 1] = time
    leaf[#leaf + 1] = weight
  else
    log.leaf = { time, weight }
    store(log, 0, open_leaf(log) - 1, leaf)
  end
end

function tree.keep_before(log, index)
  local last = index - 1
  log.leaf = index == 0 and {} or { unpack(node_at(log, 0, floor(last / FAN)), 1, last % FAN * 2 + 2) }
  log.next = index
end

return tree
