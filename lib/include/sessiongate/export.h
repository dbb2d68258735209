#pragma once

// Marks what libsessiongate.so exports. Everything else in it is hidden.
#define SESSIONGATE_EXPORT __attribute__((visibility("default")))
