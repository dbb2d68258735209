#pragma once

// The whole library, except the guard for libfcgi, which is in sessiongate/fcgi.h.
#include "sessiongate/guard.h"
#include "sessiongate/http.h"
#include "sessiongate/options.h"
#include "sessiongate/session.h"
#include "sessiongate/store.h"
#include "sessiongate/web.h"
