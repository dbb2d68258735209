#include "tests/support/slapd.h"

#include <fmt/core.h>

#include "lib/base/text.h"
#include "tests/support/certificates.h"
#include "tests/support/message.h"

namespace sessiongate::test {
namespace {

// Includes some attributes of Active Directory and other servers, under the OID arc reserved for
// examples.
constexpr const char* kConfig = R"(include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/inetorgperson.schema
include /etc/ldap/schema/nis.schema
attributetype ( 2.999.1 NAME 'sAMAccountName' SUP name )
attributetype ( 2.999.2 NAME 'userPrincipalName' SUP name )
attributetype ( 2.999.3 NAME 'userAccountControl' SUP name )
attributetype ( 2.999.4 NAME 'accountExpires' SUP name )
attributetype ( 2.999.5 NAME 'objectCategory' SUP name )
objectclass ( 2.999.6 NAME 'user' SUP person MAY ( sAMAccountName $ userPrincipalName $
  userAccountControl $ accountExpires $ objectCategory ) )
attributetype ( 2.999.7 NAME 'objectSid' EQUALITY octetStringMatch
  SYNTAX 1.3.6.1.4.1.1466.115.121.1.40 )
attributetype ( 2.999.8 NAME 'primaryGroupID' SUP name )
objectclass ( 2.999.9 NAME 'group' SUP top MUST cn MAY ( member $ objectSid ) )
attributetype ( 2.999.10 NAME 'krbPrincipalExpiration' SUP name )
attributetype ( 2.999.11 NAME 'loginDisabled' SUP name )
attributetype ( 2.999.12 NAME 'loginExpirationTime' SUP name )
attributetype ( 2.999.13 NAME 'nsAccountLock' SUP name )
attributetype ( 2.999.14 NAME 'ds-pwp-account-disabled' SUP name )
attributetype ( 2.999.15 NAME 'ds-pwp-account-expiration-time' SUP name )
attributetype ( 2.999.16 NAME 'msDS-UserAccountDisabled' SUP name )
moduleload back_mdb
moduleload memberof
moduleload ppolicy
allow bind_anon_dn
TLSCertificateFile {0}/server.crt
TLSCertificateKeyFile {0}/server.key
access to * by anonymous auth
database mdb
directory {0}
dbnosync
suffix o=test
rootdn cn=gate,o=test
rootpw "{1}"
{2}
)";

}  // namespace

Slapd::Slapd(const std::string& entries, const std::string& database_config)
    : certificate_path_(write_certificate(directory_, "server")) {
  directory_.write("slapd.conf",
                   fmt::format(kConfig, directory_.get_path(), kSecret, database_config));
  run_process_checked({"slapadd", "-q", "-f", directory_.get_path("slapd.conf")},
                      {.input = "dn: o=test\nobjectClass: organization\no: test\n\n" + entries});
  start();
}

std::string Slapd::get_url(const std::string& host) const {
  return fmt::format("ldap://{}:{}", host, port_);
}

std::string Slapd::get_ldaps_url(const std::string& host) const {
  return fmt::format("ldaps://{}:{}", host, ldaps_port_);
}

void Slapd::modify(const std::string& ldif) const {
  run_process_checked({"ldapmodify", "-x", "-H", get_url(), "-D", "cn=gate,o=test", "-w", kSecret},
                      {.input = ldif});
}

void Slapd::start() {
  const std::string urls =
      join({get_url("127.0.0.2"), get_ldaps_url("127.0.0.2"), get_ldaps_url(), get_url()}, " ");
  process_.emplace(
      CommandLine{"slapd", "-d", "none", "-f", directory_.get_path("slapd.conf"), "-h", urls});
  process_->wait_until_ready([this] {
    return contains(process_->get_stderr(), "slapd starting") &&
           accepts_connections(make_loopback_address(port_));
  });
}

void Slapd::stop() {
  process_.value().stop();
  process_.reset();
}

}  // namespace sessiongate::test
