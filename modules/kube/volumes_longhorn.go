package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ToSeeLonghorn is what RebuildingVolume would like to have. No run is refused for the lack of it.
var ToSeeLonghorn = []Permission{{Verb: "list", Group: "longhorn.io", Resource: "volumes"}}

// ErrLonghornUnseen says that Longhorn's volumes cannot be read, however long one waits.
var ErrLonghornUnseen = errors.New("orchd cannot list volumes.longhorn.io")

type longhornVolumes struct {
	metav1.ListMeta `json:"metadata"`
	Items           []longhornVolume `json:"items"`
}

type longhornVolume struct {
	Metadata struct{ Name string }
	Status   struct {
		Robustness, LastDegradedAt string
		Conditions                 []longhornCondition
	}
}

type longhornCondition struct{ Type, Status string }

// rebuilding leaves out a volume that has had nowhere to put a replica since before the run, since waiting will not mend that.
func (v *longhornVolume) rebuilding(began time.Time) bool {
	since, err := time.Parse(time.RFC3339, v.Status.LastDegradedAt)
	chronic := err == nil && since.Before(began) && slices.Contains(v.Status.Conditions, longhornCondition{"Scheduled", "False"})
	return v.Status.Robustness == "degraded" && !chronic
}

// RebuildingVolume names a Longhorn volume that lacks a replica, or returns "". began is the start of the run.
func (c *Client) RebuildingVolume(ctx context.Context, began time.Time) (name string, err error) {
	list := func(ctx context.Context, options metav1.ListOptions) (*longhornVolumes, error) {
		body, err := c.api.CoreV1().RESTClient().Get().AbsPath("/apis/longhorn.io/v1beta2/volumes").SetHeader("Accept", "application/json").
			Param("limit", strconv.FormatInt(options.Limit, 10)).Param("continue", options.Continue).DoRaw(ctx)
		if err != nil {
			return nil, err
		}
		page := &longhornVolumes{}
		return page, json.Unmarshal(body, page)
	}
	err = eachPage(ctx, list, metav1.ListOptions{}, func(page *longhornVolumes) {
		for i := range page.Items {
			if name == "" && page.Items[i].rebuilding(began) {
				name = page.Items[i].Metadata.Name
			}
		}
	})
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		return "", fmt.Errorf("%w: %w", ErrLonghornUnseen, err)
	}
	return name, err
}
