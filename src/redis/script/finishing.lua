-- Finish and Renew. steps.hpp says what each does.

local now, max, unpack_at, list = run.now, math.max, struct.unpack, use('targets')
local SPOILED, NO, YES = '\1', '\0\0', '\0\1'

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

local function finish(text, at)
  local ticket_key, undo, tenant, slots, differences
  ticket_key, undo, tenant, at = unpack_at('<hBc13', text, at)
  slots, at = list(text, at, '<h', 'slots')
  differences, at = list(text, at, '<hHBdBc0')
  local ticket = ticket_key ~= 0 and use('records').ticket(ticket_key)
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
  ticket.body = struct.pack('<d', max(renewable_until, now + shortest_life)) .. ticket.body:sub(9)
  ticket.ends, ticket.dirty = max(ticket.ends, now + life), true
  return true
end

local function renew(text, at)
  local ticket_key, insist, tenant, slots
  ticket_key, insist, tenant, at = unpack_at('<hBc13', text, at)
  slots, at = list(text, at, '<hd', 'slots')
  local ticket = ticket_key ~= 0 and use('records').ticket(ticket_key)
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

return { finish = finish, renew = renew }
