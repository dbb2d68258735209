// Usage: node provider.js PORT REDIRECT_URI [CERTIFICATE KEY [ISSUER PROXY_PORT]]
//
// npm's oidc-provider with one client, and signing keys generated at startup. Its login form
// accepts any name and password. In addition, a test may POST JSON to:
//
//   /test/user    the claims of the user whose name is their `sub`
//   /test/tamper  {header, claims, key, discovery, userinfo}: overrides for all later responses
//
// With ISSUER it imitates that provider. PROXY_PORT is an HTTP proxy that serves every CONNECT from
// this process and opens no connection itself.
import crypto from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import https from "node:https";
import { json } from "node:stream/consumers";
import Provider from "oidc-provider";

const [port, redirectUri, certificate, certificateKey, imitatedIssuer, proxyPort] = process.argv.slice(2);

function generateKey(type, options) {
  return { id: crypto.randomUUID(), ...crypto.generateKeyPairSync(type, options) };
}
const keys = {
  rsa: generateKey("rsa", { modulusLength: 2048 }),
  ec: generateKey("ec", { namedCurve: "P-256" }),
  unpublished: generateKey("ec", { namedCurve: "P-256" }),
};
const users = new Map();
let tamper = {};

const provider = new Provider(imitatedIssuer ?? `${certificate ? "https" : "http"}://127.0.0.1:${port}`, {
  clients: [{ client_id: "gate", client_secret: "a secret: +&%", redirect_uris: [redirectUri] }],
  jwks: {
    keys: [keys.rsa, keys.ec].map((key) => ({ ...key.privateKey.export({ format: "jwk" }), kid: key.id })),
  },
  cookies: { keys: [crypto.randomUUID()] },
  pkce: { required: () => true },
  claims: {
    email: ["email", "email_verified"],
    profile: ["name", "preferred_username", "groups", "realm", "department", "hd"],
  },
  findAccount: (_context, sub) => ({ accountId: sub, claims: () => ({ sub, ...users.get(sub) }) }),
  // Grants consent without a prompt.
  async loadExistingGrant({ oidc }) {
    const existingGrant = await oidc.provider.Grant.find(oidc.session.grantIdFor("gate"));
    if (existingGrant) return existingGrant;
    const grant = new oidc.provider.Grant({ clientId: "gate", accountId: oidc.session.accountId });
    grant.addOIDCScope("openid email profile");
    await grant.save();
    return grant;
  },
});

function computeSignature(algorithm, data) {
  const hash = `sha${algorithm.slice(2)}`;
  const key = keys[tamper.key ?? (algorithm.startsWith("ES") ? "ec" : "rsa")];
  if (algorithm === "none") return Buffer.alloc(0);
  if (algorithm.startsWith("HS")) {
    return crypto.createHmac(hash, key.publicKey.export({ type: "spki", format: "pem" })).update(data).digest();
  }
  const pss = { padding: crypto.constants.RSA_PKCS1_PSS_PADDING, saltLength: crypto.constants.RSA_PSS_SALTLEN_DIGEST };
  const options = algorithm.startsWith("PS") ? pss : { dsaEncoding: "ieee-p1363" };
  return crypto.sign(hash, Buffer.from(data), { key: key.privateKey, ...options });
}

// Returns `object` merged with `changes`. A null value removes the property.
function applyChanges(object, changes) {
  return Object.fromEntries(Object.entries({ ...object, ...changes }).filter(([, value]) => value !== null));
}

function tamperWithToken(token) {
  const [header, claims] = token.split(".", 2).map((part) => JSON.parse(Buffer.from(part, "base64url")));
  const parts = [applyChanges(header, tamper.header), applyChanges(claims, tamper.claims)];
  const signingInput = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  return `${signingInput}.${computeSignature(parts[0].alg, signingInput).toString("base64url")}`;
}

provider.use(async (context, next) => {
  if (context.path.startsWith("/test/")) {
    const body = await json(context.req);
    if (context.path === "/test/user") users.set(body.sub, body);
    else tamper = body;
    context.status = 204;
    return;
  }
  await next();
  if (context.body?.id_token && (tamper.header || tamper.claims)) {
    context.body.id_token = tamperWithToken(context.body.id_token);
  }
  const route = context.oidc?.route;
  if (route === "discovery" || route === "userinfo") context.body = applyChanges(context.body, tamper[route]);
});

const server = certificate
  ? https.createServer({ cert: fs.readFileSync(certificate), key: fs.readFileSync(certificateKey) })
  : http.createServer();
if (imitatedIssuer) {
  // The endpoint URLs in the discovery document derive from the Host header: keep them on loopback.
  server.on("request", (request) => (request.headers.host = `127.0.0.1:${port}`));
  const proxy = http.createServer().on("connect", (_request, socket) => {
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    server.emit("connection", socket);
  });
  await once(proxy.listen(Number(proxyPort), "127.0.0.1"), "listening");
}
server.on("request", provider.callback()).listen(Number(port), "127.0.0.1");
