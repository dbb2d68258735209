#define BOOST_TEST_MODULE sessiongate
#include <boost/test/unit_test.hpp>
