package kubeapi

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

const jsonType = "application/json"

// Node is a part of the Node, or a strategic merge patch for it.
type Node struct {
	Metadata struct {
		// In a patch, nil removes an entry.
		Labels      map[string]*string `json:"labels,omitempty"`
		Annotations map[string]*string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Status struct {
		Conditions []Condition `json:"conditions,omitempty"`
	} `json:"status"`
}

// Condition is merged by its type.
type Condition struct {
	Type               string    `json:"type"`
	Status             string    `json:"status,omitempty"`
	Reason             string    `json:"reason,omitempty"`
	Message            string    `json:"message,omitempty"`
	LastHeartbeatTime  time.Time `json:"lastHeartbeatTime,omitzero"`
	LastTransitionTime time.Time `json:"lastTransitionTime,omitzero"`
	// Directive is "delete" in a patch that removes the condition.
	Directive string `json:"$patch,omitempty"`
}

// Node reads the client's own Node.
func (c *Client) Node(ctx context.Context) (Node, error) {
	var node Node
	answer, err := c.call(ctx, http.MethodGet, "nodes/"+c.node, jsonType, nil)
	if err == nil {
		err = json.Unmarshal(answer, &node)
	}
	return node, err
}

// Patch changes what the patch names and nothing else. It is one write, since the status subresource takes metadata too.
func (c *Client) Patch(ctx context.Context, patch Node) error {
	body, err := json.Marshal(patch)
	if err == nil {
		_, err = c.call(ctx, http.MethodPatch, "nodes/"+c.node+"/status", "application/strategic-merge-patch+json", body)
	}
	return err
}

// Event is something that happened to the Node.
type Event struct {
	// Type is Normal or Warning.
	Type    string    `json:"type"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
	Time    time.Time `json:"lastTimestamp"`
}

// Record creates the Event. Like the kubelet's, it has the Node's name for a UID, by which kubectl describe finds it.
func (c *Client) Record(ctx context.Context, e Event) error {
	type object struct {
		Kind string `json:"kind,omitempty"`
		Name string `json:"name"`
		UID  string `json:"uid,omitempty"`
	}
	type source struct {
		Component string `json:"component"`
		Host      string `json:"host"`
	}
	body, err := json.Marshal(struct {
		Event
		Metadata object    `json:"metadata"`
		Involved object    `json:"involvedObject"`
		Source   source    `json:"source"`
		First    time.Time `json:"firstTimestamp"`
		Count    int       `json:"count"`
	}{e, object{Name: fmt.Sprintf("%s.%x", c.node, e.Time.UnixNano())}, object{"Node", c.node, c.node}, source{"nodeagent", c.node}, e.Time, 1})
	if err == nil {
		_, err = c.call(ctx, http.MethodPost, "namespaces/default/events", jsonType, body)
	}
	return err
}
