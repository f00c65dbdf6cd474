-- The moves between streams that must be atomic. queue.h says what each one promises.
--
-- The hash PLACES maps each attempt (run:step:attempt) to where it is now: "STREAM ID" while
-- it, or its outcome, is an entry; "@ LIFE WORKER" if it is known only from its worker's word.
-- LIFE, the value of the worker's lease, tells that process from a successor of the same name.
local PLACES, INBOX, GROUP = 'outboard:places', 'outboard:inbox', 'workers'
local WORKER, SIGNALS = 'outboard:worker:', 'outboard:signals:'
local STEADY_SINCE = 'outboard:steady-since'
-- Marks an attempt that was written off unsent, in case its scheduler was only frozen.
local VOID, VOID_KEPT_S = 'outboard:void:', 3600
local SIGNALS_KEPT, COLLECTED_AT_ONCE = 10000, 500
local NOBODY = '' -- a holder that is never alive
local SAFE, NEVER_STARTED, ABANDONED = 0, 1, 2

local function put(job, stream, ...)
  local id = redis.call('XADD', stream, '*', ...)
  redis.call('HSET', PLACES, job, stream .. ' ' .. id)
end

local function remove(stream, id)
  redis.call('XACK', stream, GROUP, id)
  redis.call('XDEL', stream, id)
end

local function void(job)
  redis.call('SET', VOID .. job, 1, 'EX', VOID_KEPT_S)
end

local function alive(worker)
  return redis.call('EXISTS', WORKER .. worker) == 1
end

-- Returns the stream and id of the job's entry, if it has one, and who holds it, if anyone.
local function locate(job)
  local stream, id = string.match(redis.call('HGET', PLACES, job) or '', '^(%S+) (.+)$')
  if stream == '@' then
    local life, worker = string.match(id, '^(%S+) (.+)$')
    return nil, nil, redis.call('GET', WORKER .. worker) == life and worker or NOBODY
  end
  if not stream or #redis.call('XRANGE', stream, id, id) == 0 then
    return nil, nil, nil
  end
  local pending = redis.pcall('XPENDING', stream, GROUP, id, id, 1)
  return stream, id, pending[1] and pending[1][2]
end

local function check(job)
  local stream, id, holder = locate(job)
  if not stream and not holder then
    void(job)
    return NEVER_STARTED
  end
  if not holder or alive(holder) then
    return SAFE
  end
  if stream == INBOX then -- its reader died before the commit: offer it to the others
    put(job, INBOX, unpack(redis.call('XRANGE', INBOX, id, id)[1][2]))
    remove(INBOX, id)
    return SAFE
  end
  if stream then
    remove(stream, id)
  end
  redis.call('HDEL', PLACES, job)
  return ABANDONED
end

local moves = {}

function moves.put(job, stream, ...)
  put(job, stream, ...)
end

function moves.send(job, stream, ...)
  if redis.call('EXISTS', VOID .. job) == 0 then
    put(job, stream, ...)
  end
end

function moves.confirm(stream, id, worker)
  local pending = redis.pcall('XPENDING', stream, GROUP, id, id, 1, worker)
  return pending[1] and redis.call('PTTL', WORKER .. worker) or 0
end

function moves.finish(job, stream, id, ...)
  put(job, INBOX, ...)
  remove(stream, id)
end

function moves.settle(job, stream, id)
  remove(stream, id)
  if redis.call('HGET', PLACES, job) == stream .. ' ' .. id then
    redis.call('HDEL', PLACES, job)
  end
end

-- The arguments after `step` are a stream and the entry to put there if nobody holds the job.
function moves.cancel(job, run, step, ...)
  local stream, id, holder = locate(job)
  if stream == INBOX then
    check(job)
  elseif holder and alive(holder) then
    redis.call('XADD', SIGNALS .. holder, 'MAXLEN', '~', SIGNALS_KEPT, '*',
      'v', 1, 'kind', 'cancel', 'run', run, 'step', step)
  else
    if stream then
      remove(stream, id)
    else
      void(job)
    end
    put(job, ...)
  end
end

function moves.claim(job, life, worker)
  redis.call('HSETNX', PLACES, job, '@ ' .. life .. ' ' .. worker)
end

-- After a wipe or an outage, holders get one lease to speak up before anything counts as lost.
function moves.check(lease_ms, ...)
  local time = redis.call('TIME')
  local now_ms = time[1] * 1000 + math.floor(time[2] / 1000)
  local since_ms = tonumber(redis.call('GET', STEADY_SINCE)) or now_ms
  redis.call('SET', STEADY_SINCE, string.format('%d', since_ms), 'PX', lease_ms)
  local steady = now_ms - since_ms >= tonumber(lease_ms)
  local verdicts = {}
  for i, job in ipairs({...}) do
    verdicts[i] = steady and check(job) or SAFE
  end
  return verdicts
end

local function as_table(pairs_in_a_row)
  local fields = {}
  for i = 1, #pairs_in_a_row, 2 do
    fields[pairs_in_a_row[i]] = pairs_in_a_row[i + 1]
  end
  return fields
end

-- A job is dropped, since the sweep resends it if it is still wanted. News is offered again.
local function bequeath(stream, id)
  local entry = redis.call('XRANGE', stream, id, id)[1]
  local fields = as_table(entry and entry[2] or {})
  local job = string.format('%s:%s:%s', fields.run or '', fields.step or 0, fields.attempt or 0)
  moves.settle(job, stream, id)
  if entry and stream == INBOX then
    put(job, INBOX, unpack(entry[2]))
  end
end

function moves.collect(idle_ms, ...)
  for _, stream in ipairs({...}) do
    for _, row in ipairs(redis.pcall('XINFO', 'CONSUMERS', stream, GROUP)) do
      local consumer = as_table(row)
      if consumer.idle > tonumber(idle_ms) and not alive(consumer.name) then
        local pending = redis.call('XPENDING', stream, GROUP, '-', '+', COLLECTED_AT_ONCE,
          consumer.name)
        for _, entry in ipairs(pending) do
          bequeath(stream, entry[1])
        end
        if #pending < COLLECTED_AT_ONCE then
          redis.call('XGROUP', 'DELCONSUMER', stream, GROUP, consumer.name)
          redis.call('DEL', SIGNALS .. consumer.name)
        end
      end
    end
  end
end

return moves[ARGV[1]](unpack(ARGV, 2))
