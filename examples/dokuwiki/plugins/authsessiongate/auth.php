<?php

// Makes the user whom the gate has admitted DokuWiki's user, with the gate's groups.
class auth_plugin_authsessiongate extends dokuwiki\Extension\AuthPlugin
{
    public function __construct()
    {
        parent::__construct();
        $this->cando['external'] = true;
    }

    public function trustExternal($user, $pass, $sticky = false)
    {
        global $USERINFO, $conf;
        if (($_SERVER['REMOTE_USER'] ?? '') === '') {
            return false;
        }
        $groups = array_filter(explode(',', $_SERVER['HTTP_REMOTE_GROUPS'] ?? ''), 'strlen');
        $USERINFO = [
            'name' => $_SERVER['HTTP_REMOTE_NAME'] ?? $_SERVER['REMOTE_USER'],
            'mail' => $_SERVER['HTTP_REMOTE_EMAIL'] ?? '',
            'grps' => [$conf['defaultgroup'], ...$groups],
        ];
        return true;
    }
}
