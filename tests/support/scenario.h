#pragma once

#include <boost/test/unit_test.hpp>

#include "tests/support/site.h"

// A test that is run once for each frontend, which its body knows as `frontend`:
//
//   ON_EVERY_FRONTEND(anonymous_request_returns_401) {
//     const Site site(frontend);
//     BOOST_TEST(site.get("/wiki/").status == 401);
//   }
#define ON_EVERY_FRONTEND(name)    \
  SCENARIO_BEGIN(name)             \
  SCENARIO_ON(name, nginx, kNginx) \
  SCENARIO_ON_BOTH_APACHES(name)   \
  SCENARIO_END(name)

// The same with mod_sessiongate and with mod_authnz_fcgi.
#define ON_APACHE(name) SCENARIO_BEGIN(name) SCENARIO_ON_BOTH_APACHES(name) SCENARIO_END(name)

// The same for what mod_authnz_fcgi cannot do.
#define ON_NGINX_AND_MODULE(name)                 \
  SCENARIO_BEGIN(name)                            \
  SCENARIO_ON(name, nginx, kNginx)                \
  SCENARIO_ON(name, apache_module, kApacheModule) \
  SCENARIO_END(name)

#define SCENARIO_BEGIN(name)                \
  static void name##_on(Frontend frontend); \
  BOOST_AUTO_TEST_SUITE(name)
#define SCENARIO_ON(name, label, frontend) \
  BOOST_AUTO_TEST_CASE(label) { name##_on(Frontend::frontend); }
#define SCENARIO_ON_BOTH_APACHES(name)            \
  SCENARIO_ON(name, apache_module, kApacheModule) \
  SCENARIO_ON(name, apache_stock, kApacheStock)
#define SCENARIO_END(name)    \
  BOOST_AUTO_TEST_SUITE_END() \
  static void name##_on(Frontend frontend)
