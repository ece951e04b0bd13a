package teleport

import (
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"github.com/nodeagent/nodeagent/internal/format/charset"
	"github.com/nodeagent/nodeagent/internal/format/netname"
	"github.com/nodeagent/nodeagent/internal/format/teleportlabel"
	"github.com/nodeagent/nodeagent/internal/model/diag"
)

func (c Config) validate(r diag.Report) {
	if c.ProxyServer != "" {
		validateProxyServer(c.ProxyServer, r.At("proxyServer"))
	} else if c.JoinMethod != "" || !c.JoinToken.IsZero() || c.TokenName != "" || len(c.CAPin)+len(c.Labels) > 0 {
		r.Warnf("Teleport is off, because proxyServer is not set").Hintf("set teleport.proxyServer, or remove the section")
	}
	c.validateJoin(r)
	pinsValid := true
	for i, pin := range c.CAPin {
		if digest, ok := strings.CutPrefix(pin, "sha256:"); !ok || !isHex(digest, 64) {
			r.At("caPin").Index(i).Errorf("this is not a CA pin").Hintf("write sha256: and 64 hex digits, as tctl status prints it")
			pinsValid = false
		}
	}
	if len(c.CAPin) > 0 && pinsValid && c.ProxyServer != "" {
		r.At("caPin").Warnf("Teleport ignores CA pins when it joins through a proxy; it trusts any certificate for the proxy's name from a CA of this system").
			Hintf("remove caPin; if the proxy's certificate comes from a private CA, add that CA to the image's trust store")
	}
	for _, key := range slices.Sorted(maps.Keys(c.Labels)) {
		if err := teleportlabel.KeyError(key); err != nil {
			r.At("labels").Key(key).Errorf("%v", err)
		} else if strings.Contains(key, ":") {
			r.At("labels").Key(key).Warnf("older Teleport releases do not start with the colon in %q", key)
		}
		if err := teleportlabel.ValueError(c.Labels[key]); err != nil {
			r.At("labels", key).Errorf("%v", err)
		}
	}
}

// validateProxyServer does not quote the value, which might be a URL with a password.
func validateProxyServer(address string, r diag.Report) {
	switch host, port, ok := netname.Split(address); {
	case !ok || strings.Contains(host, ":") && host == address:
		r.Errorf("this is not HOST:PORT").Hintf("write it like teleport.example.com:443, without a scheme or path")
	case port == "":
		r.Warnf("without a port, Teleport dials its own default, not 443").Hintf("did you mean %q?", address+":443")
	}
}

// validateJoin does not quote tokenName, where a secret token is easily put by mistake.
func (c Config) validateJoin(r diag.Report) {
	switch c.JoinMethod {
	case "", methodToken:
		if c.TokenName != "" {
			r.At("tokenName").Errorf("tokenName belongs to the join method azure").Hintf("give a secret token as joinToken, or set joinMethod: azure")
		}
		if c.AzureClientID != "" {
			r.At("azureClientID").Errorf("azureClientID belongs to the join method azure").Hintf("set joinMethod: azure")
		}
	case methodAzure:
		switch {
		case c.TokenName == "":
			r.At("joinMethod").Errorf("the join method azure needs tokenName").Hintf("name the Teleport token that admits this VM's subscription")
		case !charset.OneLine(c.TokenName) || strings.ContainsAny(c.TokenName, "/ \t"):
			r.At("tokenName").Errorf("this is not the name of a token").Hintf("a name has no slash and no white space")
		}
		if c.AzureClientID != "" && !isUUID(c.AzureClientID) {
			r.At("azureClientID").Errorf("this is not a UUID").Hintf("give the identity's client ID, not its name or resource ID")
		}
		if !c.JoinToken.IsZero() {
			r.At("joinToken").Warnf("the join method azure does not use joinToken").Hintf("remove it")
		}
	default:
		r.At("joinMethod").Errorf("%q is not a join method", c.JoinMethod).Suggest(c.JoinMethod, []string{methodToken, methodAzure})
	}
}

func isHex(s string, digits int) bool {
	_, err := hex.DecodeString(s)
	return err == nil && len(s) == digits
}

func isUUID(s string) bool {
	return slices.EqualFunc(strings.Split(s, "-"), []int{8, 4, 4, 4, 12}, isHex)
}
