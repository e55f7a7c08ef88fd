// All of the library but its JSON helpers, which are in eleventh/http/json.h.
#pragma once

#include "eleventh/db/lazy.h"
#include "eleventh/db/pool.h"
#include "eleventh/http/server.h"
#include "eleventh/threads/condition_variable.h"
#include "eleventh/threads/event.h"
#include "eleventh/threads/log.h"
#include "eleventh/threads/offload.h"
#include "eleventh/threads/runtime.h"
#include "eleventh/threads/semaphore.h"
#include "eleventh/threads/task_group.h"
#include "eleventh/threads/tcp_socket.h"
#include "eleventh/threads/this_thread.h"
#include "eleventh/threads/thread_dump.h"
#include "eleventh/threads/thread_local.h"
#include "eleventh/threads/thread_manager.h"
#include "eleventh/threads/virtual_thread.h"
