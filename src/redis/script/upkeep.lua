-- The steps that decide nothing. steps.hpp says what each does.

local now, DONE, SPOILED, max = run.now, run.DONE, run.SPOILED, math.max
local pack, unpack_at = struct.pack, struct.unpack
local cells = use('cells')
local NO, YES = DONE .. '\0', DONE .. '\1'
local ROSTER_ENTRY = 36

local upkeep = {}

-- Reads a list whose items are a key and then `layout`. With no `form`, the first field is an ask. Gives each
-- item's cell and fields, or nothing if a key is spoiled.
local function list(text, at, layout, form)
  local items, sound, count = {}, true
  count, at = unpack_at('<H', text, at)
  for index = 1, count do
    local item = { unpack_at(layout, text, at) }
    at = item[#item]
    if not form then item[2] = run.ask(item[2]) end
    item[1] = cells.open(item[1], form and use(form) or item[2].rule.kernel)
    items[index], sound = item, sound and item[1]
  end
  return sound and items, at
end

local function record(key, kind)
  return cells.open(key, use('records')[kind])
end

local function give_back(cell, ask, charged, receipt, undo)
  if receipt == '' or not (cell.present or cell.dirty) then return end
  local form = cell.form
  local generation, mark, before, at = unpack_at('<I7I7Bc0', receipt)
  local after = receipt:sub(at)
  if (cell.generation or 0) > generation then return end
  if undo and form.save and form.save(cell) == after then
    form.load(cell, before)
  elseif undo and ask.rule.leaky == 1 then
    return
  else
    form.refund(cell, ask, charged, mark, after)
  end
  cell.dirty, cell.has_news = true, true
end

function upkeep.finish(text, at)
  local ticket_key, undo, tenant, slots, differences
  ticket_key, undo, tenant, at = unpack_at('<hBc13', text, at)
  slots, at = list(text, at, '<h', 'slots')
  differences, at = list(text, at, '<hHBdBc0')
  local ticket = ticket_key ~= 0 and record(ticket_key, 'ticket')
  if not (slots and differences) or ticket_key ~= 0 and not ticket then return SPOILED, at end
  if ticket then
    if ticket.ends <= now then return NO, at end
    ticket.ends, ticket.deleted = 0, true
  end

  for _, slot in ipairs(slots) do
    local cell = slot[1]
    if cell.form.lease_of(cell, tenant) then
      cell.form.set_lease(cell, tenant, true, 0)
      cell.has_news = true
    end
  end
  for _, difference in ipairs(differences) do
    local cell, ask, is_more, charged, receipt = unpack(difference)
    if is_more == 1 then
      cell.form.commit(cell, ask, ask.cost)
      cell.dirty = true
    elseif ask.cost > 0 then
      give_back(cell, ask, charged, receipt, undo == 1)
    end
  end
  return YES, at
end

local function renew_ticket(ticket)
  if ticket.ends <= now then return false end
  local renewable_until, life, shortest_life = unpack_at('<ddd', ticket.body)
  if renewable_until <= now then return false end
  ticket.body = pack('<d', max(renewable_until, now + shortest_life)) .. ticket.body:sub(9)
  ticket.ends, ticket.dirty = max(ticket.ends, now + life), true
  return true
end

function upkeep.renew(text, at)
  local ticket_key, insist, tenant, slots
  ticket_key, insist, tenant, at = unpack_at('<hBc13', text, at)
  slots, at = list(text, at, '<hd', 'slots')
  local ticket = ticket_key ~= 0 and record(ticket_key, 'ticket')
  if not slots or ticket_key ~= 0 and not ticket then return SPOILED, at end
  if ticket and not renew_ticket(ticket) then return NO, at end

  local all_held = true
  for _, slot in ipairs(slots) do
    local cell, life = slot[1], slot[2]
    local old = cell.form.lease_of(cell, tenant)
    if old or insist == 1 then
      cell.form.set_lease(cell, tenant, old, max(old or 0, now + life))
    else
      all_held = false
    end
  end
  return (ticket or all_held) and YES or NO, at
end

function upkeep.read(text, at)
  local key, rest = unpack_at('<h', text, at)
  local ticket = record(key, 'ticket')
  if not ticket then return SPOILED, rest end
  if ticket.ends <= now then return NO, rest end
  return YES .. pack('<I4c0', #ticket.body - 24, ticket.body:sub(25)), rest
end

function upkeep.remember(text, at)
  local key, memo_text, rest = unpack_at('<hI4c0', text, at)
  local memo = record(key, 'memo')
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
  cells.tell(node, message)
  return DONE, rest
end

-- Entries are in order of their last report, so the dead come first. C++ skips any that do not.
function upkeep.report(text, at)
  local key, life, figures, rest = unpack_at('<hdc12', text, at)
  local roster = record(key, 'roster')
  if not roster or #roster.body % ROSTER_ENTRY ~= 0 then return SPOILED, rest end
  local others, from = roster.body, 1
  local own = others:find(run.node, 1, true)
  if own then others = others:sub(1, own - 1) .. others:sub(own + ROSTER_ENTRY) end
  while from <= #others and unpack_at('<d', others, from + 16) <= now do
    from = from + ROSTER_ENTRY
  end
  others = others:sub(from)
  roster.body = life > 0 and others .. pack('<c16dc12', run.node, now + life, figures) or others
  roster.ends, roster.dirty, roster.deleted = max(roster.ends, now + life), true, roster.body == ''
  return DONE .. pack('<I4', #others) .. others, rest
end

return upkeep
