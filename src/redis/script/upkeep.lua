-- The rarer steps. steps.hpp says what each does.

local now, max, list = run.now, math.max, use('targets')
local pack, unpack_at = struct.pack, struct.unpack
local DONE, SPOILED, NO, YES = '\0', '\1', '\0\0', '\0\1'
local ROSTER_ENTRY = 36

local upkeep = {}

function upkeep.read(text, at)
  local key, rest = unpack_at('<h', text, at)
  local ticket = use('records').ticket(key)
  if not ticket then return SPOILED, rest end
  if ticket.ends <= now then return NO, rest end
  return YES .. pack('<I4c0', #ticket.body - 24, ticket.body:sub(25)), rest
end

function upkeep.remember(text, at)
  local key, memo_text, rest = unpack_at('<hI4c0', text, at)
  local memo = use('records').memo(key)
  if not memo then return SPOILED, rest end
  if memo.ends > now then memo.body, memo.dirty = memo.body:sub(1, 8) .. memo_text, true end
  return DONE, rest
end

-- A refund is good only if its charge was in the key's present generation. The key says so for as long as what
-- was forgotten would have counted.
local function forget(cell, ask)
  local form = cell.form
  if not form.leased then
    form.describe(cell, ask, 0) -- which finds out how long the state lasts under this rule
    local counted_until = max(cell.generation_until or 0, cell.needed_until or 0, form.expiry(cell))
    if counted_until > now then
      cell.generation, cell.generation_until = max(now, (cell.generation or 0) + 1), counted_until
    end
  end
  form.clear(cell)
  cell.paused_until, cell.dirty, cell.has_news = nil, true, true
end

function upkeep.reset(text, at)
  local targets, rest = list(text, at, '<hH')
  if not targets then return SPOILED, rest end
  for _, target in ipairs(targets) do
    if target[1].present or target[1].dirty then forget(target[1], target[2]) end
  end
  return DONE, rest
end

function upkeep.pause(text, at)
  local length, from = unpack_at('<d', text, at)
  local targets, rest = list(text, from, '<hH')
  if not targets then return SPOILED, rest end
  for _, target in ipairs(length > 0 and targets or {}) do
    local cell = target[1]
    cell.paused_until, cell.dirty = max(cell.paused_until or 0, now + length), true
  end
  return DONE, rest
end

function upkeep.withdraw(text, at)
  local targets, rest = list(text, at, '<hH')
  if not targets then return SPOILED, rest end
  use('queue').leave(targets[1][1])
  return DONE, rest
end

function upkeep.tell(text, at)
  local node, message, rest = unpack_at('<c16I4c0', text, at)
  use('queue').tell(node, message)
  return DONE, rest
end

-- Entries are in order of their last report, so the dead come first. C++ skips any that do not.
function upkeep.report(text, at)
  local key, life, figures, rest = unpack_at('<hdc12', text, at)
  local roster = use('records').roster(key)
  if not roster or #roster.body % ROSTER_ENTRY ~= 0 then return SPOILED, rest end
  local others, from, node = roster.body, 1, use('queue').node
  local own = others:find(node, 1, true)
  if own then others = others:sub(1, own - 1) .. others:sub(own + ROSTER_ENTRY) end
  while from <= #others and unpack_at('<d', others, from + 16) <= now do
    from = from + ROSTER_ENTRY
  end
  others = others:sub(from)
  roster.body = life > 0 and others .. pack('<c16dc12', node, now + life, figures) or others
  roster.ends, roster.dirty, roster.deleted = max(roster.ends, now + life), true, roster.body == ''
  return DONE .. pack('<I4', #others) .. others, rest
end

local function live_entries(body, except)
  local entries, last_end, at = {}, 0, 1
  while at <= #body do
    local ends, name, _, rest = unpack_at('<dI4c0I4c0', body, at)
    if ends > now and name ~= except then
      entries[#entries + 1], last_end = body:sub(at, rest - 1), max(last_end, ends)
    end
    at = rest
  end
  return table.concat(entries), last_end
end

function upkeep.post(text, at)
  local key, life, name, own, rest = unpack_at('<hdI4c0I4c0', text, at)
  local board = use('records').board(key)
  if not board then return SPOILED, rest end
  local readable, others, last_end = pcall(live_entries, board.body, name)
  if not readable then return SPOILED, rest end
  if name ~= '' then
    board.body = life > 0 and others .. pack('<dI4c0I4c0', now + life, #name, name, #own, own) or others
    board.ends, board.dirty, board.deleted = max(last_end, now + life), true, board.body == ''
  end
  return DONE .. pack('<I4', #others) .. others, rest
end

return upkeep
