package kube

const migrationAnnotation = "orchd.io/migration-due"

// MigrationDue reports whether the Node's update still lacks its migrations.
func (n Node) MigrationDue() bool { return n.Annotations[migrationAnnotation] != "" }

// Migration records whether the migrations that follow an update are still to run.
func Migration(due bool) RecordChange {
	if due {
		return RecordChange{migrationAnnotation: new("true")}
	}
	return RecordChange{migrationAnnotation: nil}
}
