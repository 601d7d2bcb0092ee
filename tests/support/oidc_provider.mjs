// npm's oidc-provider on a free port. Any login works, and has the address LOGIN@example.org, which
// is verified unless the login starts with "unverified-". It is run where the package is installed.
import { createServer } from "node:http";
import Provider from "oidc-provider";

const server = createServer().listen(0, "127.0.0.1", () => {
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const provider = new Provider(issuer, {
    clients: [JSON.parse(process.env.CLIENT)],
    claims: { email: ["email", "email_verified"] },
    pkce: { required: () => true },
    findAccount: (_, login) => ({
      accountId: login,
      claims: () => ({
        sub: login,
        email: `${login.replace("unverified-", "")}@example.org`,
        email_verified: !login.startsWith("unverified-"),
      }),
    }),
  });
  server.on("request", provider.callback());
  console.log(`issuer ${issuer}`);
});
