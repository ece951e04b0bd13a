// Package azure turns Azure's instance metadata into node and Teleport labels.
package azure

// Config is the azure section. A nil Config stands for no section: the metadata service is not asked.
type Config struct {
	Endpoint       string     `json:"endpoint,omitempty" doc:"The metadata service as http://HOST[:PORT]. Default: Azure's link-local address."`
	NodeLabels     *Selection `json:"nodeLabels,omitempty" doc:"The metadata that becomes node labels."`
	TeleportLabels *Selection `json:"teleportLabels,omitempty" doc:"The metadata that becomes Teleport labels."`
}

// Selection says which metadata becomes labels. A nil Selection stands for the defaults.
type Selection struct {
	Size     *bool    `json:"size,omitempty" doc:"The VM's size. Default: true."`
	Zone     *bool    `json:"zone,omitempty" doc:"The VM's region and availability zone. Default: true."`
	Priority *bool    `json:"priority,omitempty" doc:"Whether the VM is a spot or a regular one. Default: true."`
	Tags     []string `json:"tags,omitempty" doc:"The names of the tags to copy. Default: none."`
}
